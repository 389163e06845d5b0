"""Bringing a database up to this release's schema."""

import pkgutil
from importlib import import_module
from pathlib import Path

from sqlalchemy import Connection, Engine, text

from phototrace.errors import UnavailableError
from phototrace_db.base import Base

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


def own_tables() -> list[str]:
    for module in pkgutil.iter_modules([str(MIGRATIONS.parent)]):
        import_module(f"{__package__}.{module.name}")
    return [VERSION_TABLE, *Base.metadata.tables]


def migrate(engine: Engine) -> None:
    """Upgrade in one transaction."""
    with engine.begin() as connection:
        if (revision := revision_to_upgrade(connection)) != known_revisions()[-1]:
            _refuse_newer(revision)
            upgrade(connection)


def revision_to_upgrade(connection: Connection) -> str | None:
    """It holds until the transaction ends: commands that start together take turns."""
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise UnavailableError(
            f"the database's encoding is {encoding}, which cannot hold every name; make one with `createdb "
            "--encoding=UTF8 --template=template0`, and move any results with `phototrace backup` and `restore`"
        )
    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
    return current_revision(connection)


def upgrade(connection: Connection, revision: str | None = None) -> None:
    from alembic import command
    from alembic.config import Config

    _refuse_newer(revision)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision or "head")


def _refuse_newer(revision: str | None) -> None:
    if revision is not None and revision not in known_revisions():
        raise UnavailableError(f"schema {revision} was written by a newer phototrace; upgrade phototrace to open it")


def describe(connection: Connection) -> str:
    server = connection.scalar(text("SHOW server_version"))
    vector = connection.scalar(text("SELECT extversion FROM pg_extension WHERE extname = 'vector'"))
    size = connection.scalar(text("SELECT pg_size_pretty(pg_database_size(current_database()))"))
    return f"Postgres {server}, pgvector {vector}, schema {current_revision(connection)}, {size}"
