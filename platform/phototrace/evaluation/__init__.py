"""Measuring graph methods on cases whose true graph is known."""
