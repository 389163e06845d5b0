"""Evaluations, stored as they run."""
