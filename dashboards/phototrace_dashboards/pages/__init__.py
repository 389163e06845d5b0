"""A module a page, each with a `draw`. They hold layout only."""
