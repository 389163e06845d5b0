"""Alembic's entry point. `phototrace_db.schema.migrate` supplies the connection and its transaction."""

from alembic import context

from phototrace_db.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
