"""The runs commands."""
