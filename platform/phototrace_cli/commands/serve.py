"""The serve commands."""
