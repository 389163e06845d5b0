"""The train commands."""
