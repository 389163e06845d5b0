"""Regions of a picture, and their captions."""
