"""Postgres tables, queries and migrations, and the embedded server."""
