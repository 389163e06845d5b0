"""The score commands."""
