"""The densecap commands."""
