"""The `phototrace` command."""
