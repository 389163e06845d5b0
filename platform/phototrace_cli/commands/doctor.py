"""The doctor commands."""
