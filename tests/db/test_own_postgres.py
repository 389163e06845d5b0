"""A server that the user runs: older, shared with other programs, pooled, or in another encoding."""

import dataclasses
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from sqlalchemy import text

from phototrace.errors import UnavailableError
from phototrace.retrieval.projection import load_model
from phototrace_app.archive.indexing import index, list_collections
from phototrace_app.archive.search_model import current_model
from phototrace_app.database import database
from phototrace_db import backup, run_lock
from phototrace_db.connect import Database
from phototrace_db.embedded import DROP_ROOT, EmbeddedPostgres, program
from phototrace_db.runs import RunRow, get_run
from search_support import matches_of, small_photos

NOT_AS_ROOT = DROP_ROOT.split() if os.geteuid() == 0 else []


def execute(url, statement):
    with Database(url, Path()).transaction() as session:
        session.execute(text(statement))


@pytest.fixture
def postgres_16(tmp_path, monkeypatch):
    """The wheel has that build too."""
    server, programs = EmbeddedPostgres(tmp_path / "16"), program("").parents[1] / "pginstall" / "bin"
    if not programs.is_dir():
        pytest.skip("needs the wheel's Postgres 16")
    with monkeypatch.context() as patch:
        patch.setenv("PHOTOTRACE_POSTGRES_BIN", str(programs))
        options = ["--no-sync", "--username=postgres", "--encoding=UTF8", "--locale=C", server.data]
        subprocess.run([*NOT_AS_ROOT, program("initdb"), *options], check=True, capture_output=True)
        url = f"postgresql://postgres@/postgres?host={server.join()}"
    yield url
    server.leave()


def test_a_backup_holds_only_our_tables_and_the_search_model_and_restores_on_postgres_16(
    own_database, postgres_16, tmp_path, home, monkeypatch
):
    url, photos, file = own_database(), small_photos(tmp_path / "photos"), tmp_path / "all.backup"
    execute(
        url, "CREATE SCHEMA ours; CREATE TABLE ours.wages AS SELECT 'secret'; CREATE TABLE public.cases (secret int)"
    )
    monkeypatch.setenv("PHOTOTRACE_DATABASE_URL", f"{url}&options=-csearch_path%3Dours")
    own = dataclasses.replace(load_model(), axes=-load_model().axes)
    (home / "search-model.safetensors").write_bytes(own.to_bytes())  # Where 0.2.0 kept it.
    index(photos)
    backup.back_up(database(), file)
    assert b"secret" not in subprocess.run([program("pg_restore"), "--file=-", file], capture_output=True).stdout

    backup.restore(Database(postgres_16, Path()), file)
    monkeypatch.setenv("PHOTOTRACE_DATABASE_URL", postgres_16)
    monkeypatch.setenv("PHOTOTRACE_HOME", str(tmp_path / "new home"))
    assert [(one.model, one.current) for one in list_collections()] == [(current_model().id, True)] == [(own.id, True)]
    assert list(matches_of(photos / "coffee.jpg")) == ["coffee"]
    assert index(small_photos(tmp_path / "more", ["camera"])).images == 4


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_cannot_hold_every_name_is_refused_in_one_line(own_database, encoding):
    own_database(f"TEMPLATE template0 ENCODING '{encoding}' LOCALE_PROVIDER libc LOCALE 'C'")
    with pytest.raises(UnavailableError, match=f"^the database's encoding is {encoding}.*UTF8.*restore`$"):
        database()


def wanted():
    return RunRow(kind="tae", key="same", config={}, steps=1, folder="")


def status(opened, run):
    with opened.transaction() as session:
        return get_run(session, run).status


def test_a_run_stays_held_through_idle_timeouts_and_a_cut_connection(own_database, monkeypatch):
    monkeypatch.setattr(run_lock, "PULSE_SECONDS", 1)
    url = own_database()
    database()
    timeouts = ("idle_session_timeout", "idle_in_transaction_session_timeout", "transaction_timeout")
    opened = Database(f"{url}&options={'%20'.join(f'-c{name}%3D500' for name in timeouts)}", Path())
    with run_lock.held_run(opened, wanted(), False) as run:
        time.sleep(0.8)
        assert status(database(), run) == "running"
        execute(url, f"SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE classid = {run_lock.RUN_LOCK}")
        deadline = time.monotonic() + 30
        while status(database(), run) != "running":
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert status(database(), run) == "failed"


@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="needs PgBouncer")
def test_a_run_is_held_and_let_go_behind_pgbouncer(db, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    (folder / "users").write_text('"postgres" ""')
    settings = f"unix_socket_dir={folder}\nauth_type=trust\nauth_file={folder}/users\npool_mode=transaction"
    (folder / "ini").write_text(f"[databases]\npostgres=host={db.embedded.join()}\n[pgbouncer]\n{settings}")
    with subprocess.Popen([*NOT_AS_ROOT, "pgbouncer", folder / "ini"], stderr=subprocess.PIPE, text=True) as pooler:
        try:
            assert any("process up" in line for line in pooler.stderr)
            pooled = Database(f"postgresql://postgres@/postgres?host={folder}&port=6432", Path()).migrated()
            with (
                run_lock.held_run(pooled, wanted(), False) as first,
                run_lock.held_run(pooled, wanted(), False) as second,
            ):
                assert first != second
                assert status(pooled, first) == status(pooled, second) == "running"
            assert status(pooled, first) == status(pooled, second) == "failed"
        finally:
            pooler.terminate()
