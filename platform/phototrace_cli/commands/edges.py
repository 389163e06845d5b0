"""The edges commands."""
