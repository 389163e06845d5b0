"""Bringing a database up to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, Engine, text

from phototrace.errors import UnavailableError

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "phototrace_schema_version"
MIGRATION_LOCK = 0x70686F746F


def known_revisions() -> list[str]:
    """Read from the file names, oldest first: importing Alembic would cost every command half a second."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(connection: Connection) -> str | None:
    if connection.scalar(text("SELECT to_regclass(:name)"), {"name": VERSION_TABLE}) is None:
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))


def migrate(engine: Engine) -> None:
    """Upgrade in one transaction. Commands that start together take turns."""
    with engine.begin() as connection:
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
        revision, known = current_revision(connection), known_revisions()
        if revision == known[-1]:
            return
        if revision is not None and revision not in known:
            raise UnavailableError(
                f"the database (schema {revision}) was written by a newer phototrace; upgrade phototrace to open it"
            )
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def describe(connection: Connection) -> str:
    server = connection.scalar(text("SHOW server_version"))
    vector = connection.scalar(text("SELECT extversion FROM pg_extension WHERE extname = 'vector'"))
    size = connection.scalar(text("SELECT pg_size_pretty(pg_database_size(current_database()))"))
    return f"Postgres {server}, pgvector {vector}, schema {current_revision(connection)}, {size}"
