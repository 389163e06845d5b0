"""The check commands."""
