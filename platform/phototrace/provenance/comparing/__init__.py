"""Aligning the likely pairs of a case, and measuring how each differs."""
