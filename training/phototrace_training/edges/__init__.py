"""Fitting the link scorer that the `auto` method uses."""
