"""Copying a whole database to a file and back, with Postgres's own programs."""

import os
import subprocess
from pathlib import Path

from phototrace.errors import InputError, UnavailableError
from phototrace_db.connect import Database
from phototrace_db.embedded import last_error, program
from phototrace_db.schema import current_revision


def back_up(database: Database, path: Path) -> None:
    """One consistent snapshot, taken while others go on working."""
    if path.exists():
        raise InputError(f"{path} exists; choose a new name, so that no earlier backup is lost")
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch(mode=0o600)
        _run(database, "pg_dump", "--format=custom", f"--file={partial}")
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def restore(database: Database, path: Path) -> None:
    """All or nothing, into a database that phototrace has never used. An older backup is then migrated."""
    with database.transaction() as session:
        if current_revision(session.connection()):
            raise InputError(
                "this database is in use, and a restore never overwrites; "
                "point PHOTOTRACE_HOME at a new folder, or PHOTOTRACE_DATABASE_URL at an empty database"
            )
    options = "--single-transaction --no-owner --no-privileges --no-comments"
    _run(database, "pg_restore", *options.split(), str(path.absolute()))
    database.migrated()


def _run(database: Database, name: str, *arguments: str) -> None:
    url = database.engine.url
    if database.embedded:
        url = url.set(query={"host": str(database.embedded.join()), "port": "5432"})
    # Other users can read a command line, so the password goes by the environment.
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    secret = {"PGPASSWORD": url.password} if url.password else {}
    command = [str(program(name)), f"--dbname={address}", "--no-password", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | secret, check=False)
    if done.returncode:
        raise UnavailableError(last_error(done.stderr))
