"""Captioned regions in Visual Genome's layout."""
