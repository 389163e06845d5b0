"""Copying phototrace's tables to a file with `pg_dump`, and back.

A restore makes the tables by migrations and takes only rows from the file. So it works on any version of Postgres and
in any schema, which the SQL that `pg_restore` writes does not.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import IO

import psycopg2
from sqlalchemy import Connection, func, inspect, select

from phototrace.errors import InputError, UnavailableError, first_line
from phototrace_db.connect import Database
from phototrace_db.embedded import last_error, program
from phototrace_db.schema import VERSION_TABLE, current_revision, own_tables, revision_to_upgrade, upgrade

END_OF_ROWS = b"\\.\n"


def back_up(database: Database, path: Path) -> None:
    """One consistent snapshot, taken while others go on working. It upgrades nothing."""
    if path.exists():
        raise InputError(f"{path} exists; choose a new name, so that no earlier backup is lost")
    with database.transaction() as session:
        if current_revision(session.connection()) is None:
            raise InputError("phototrace has stored nothing in this database, so there is nothing to back up")
        schema = session.scalar(select(func.quote_ident(func.current_schema())))
    tables = [f"--table={schema}.{name}" for name in own_tables()]
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch(mode=0o600)
        _dump(database, "--format=custom", "--encoding=UTF8", "--extension=vector", *tables, f"--file={partial}")
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def _dump(database: Database, *arguments: str) -> None:
    url = database.engine.url
    if database.embedded:
        url = url.set(query={"host": str(database.embedded.join()), "port": "5432"})
    # Other users can read a command line, so the password goes by the environment.
    address = url._replace(drivername="postgresql", password=None).render_as_string().replace("+", "%20")
    secret = {"PGPASSWORD": url.password} if url.password else {}
    command = [str(program("pg_dump")), f"--dbname={address}", "--no-password", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | secret, check=False)
    if done.returncode:
        raise UnavailableError(last_error(done.stderr))


def restore(database: Database, path: Path) -> None:
    """All or nothing, into a database that phototrace has never used. An older backup is then migrated."""
    with _script(path, f"--table={VERSION_TABLE}") as script:
        found = re.search(rb"^COPY (\S+)\.\w+ \(version_num\) FROM stdin;\n(\w+)$", script.read(), re.MULTILINE)
    if not found:
        raise InputError(f"{path} is not a backup of phototrace")
    schema, revision = found[1].decode().strip('"'), found[2].decode()
    with database.transaction() as session:
        connection = session.connection()
        if revision_to_upgrade(connection):
            raise InputError(
                "this database is in use, and a restore never overwrites; "
                "point PHOTOTRACE_HOME at a new folder, or PHOTOTRACE_DATABASE_URL at an empty database"
            )
        others = {VERSION_TABLE, None, *inspect(connection).get_table_names()}
        upgrade(connection, revision)
        for table, _ in inspect(connection).get_sorted_table_and_fkc_names():
            if table and table not in others:
                with _script(path, f"--schema={schema}", f"--table={table}", f"--table={table}_id_seq") as script:
                    _load(connection, table, script)
        upgrade(connection)


@contextmanager
def _script(path: Path, *selection: str) -> Iterator[IO[bytes]]:
    command = [str(program("pg_restore")), "--data-only", "--file=-", *selection, str(path.absolute())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        assert reader.stdout
        yield reader.stdout
        complaint = reader.communicate()[1].decode(errors="replace")
    if reader.returncode:
        raise InputError(f"cannot restore {path}: {last_error(complaint)}")


def _load(connection: Connection, table: str, script: IO[bytes]) -> None:
    encoding = b"UTF8"
    for line in script:
        if said := re.match(rb"SET client_encoding = '(\w+)';", line):
            encoding = said[1]
        elif said := re.match(rb"SELECT pg_catalog\.setval\('.*', (\d+), true\);", line):
            connection.execute(select(func.setval(f"{table}_id_seq", int(said[1]))))
        elif line.startswith(b"COPY "):
            _copy(connection, f"COPY {table} FROM STDIN (ENCODING '{encoding.decode()}')", script)


def _copy(connection: Connection, statement: str, script: IO[bytes]) -> None:
    rows = takewhile(END_OF_ROWS.__ne__, script)
    try:
        connection.connection.cursor().copy_expert(statement, SimpleNamespace(read=lambda _: next(rows, b"")))
    except (psycopg2.DataError, psycopg2.IntegrityError) as error:
        raise InputError(f"the backup is damaged: {first_line(error)}") from error
