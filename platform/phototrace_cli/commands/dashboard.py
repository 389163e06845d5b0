"""The dashboard commands."""
