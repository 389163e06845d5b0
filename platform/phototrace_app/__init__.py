"""Workflows that join the library, the database and Ray."""
