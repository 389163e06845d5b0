"""Databases and backups that earlier releases wrote, with their own code: see `released/write.py`."""

import hashlib
import subprocess
from pathlib import Path

import pytest
from sqlalchemy import text

from phototrace.commonsense.results import Described
from phototrace.images import ImageFile
from phototrace_app import cases, casework
from phototrace_app.archive.holdings import held_files
from phototrace_app.archive.search import search
from phototrace_app.database import database, transaction
from phototrace_db import backup, checks, jobs
from phototrace_db.connect import Database
from phototrace_db.embedded import program
from phototrace_db.schema import MIGRATIONS
from support import encoded, sample

RELEASED = sorted(Path(__file__).with_name("released").glob("*.backup"))
FROZEN = {
    "0001": "5a072a260126f44a",
    "0002": "9eb3da8ab5d562cd",
    "0003": "8ceea4fd77a22df7",
    "0004": "0d1a1648bdc472c9",
    "0005": "8a4d7badbd1cdbac",
    "0006": "97deb4b330c5379e",
    "0007": "c0fb5b5479cb691c",
    "0008": "b226f85f82358179",
    "0009": "281c93f695dcbe27",
    "0010": "8e9803a2aa4932fd",
    "0011": "ac515380831300c8",
}


def test_no_released_migration_has_changed():
    """Databases that ran the old text never run the new. Add a migration instead, and list it here."""
    files = sorted((MIGRATIONS / "versions").glob("[0-9]*.py"))
    assert {file.name[:4]: hashlib.sha256(file.read_bytes()).hexdigest()[:16] for file in files} == FROZEN


def as_the_release_left_it(url, file):
    subprocess.run([program("pg_restore"), f"--dbname={url}", "--no-owner", file], check=True)


def restored(url, file):
    backup.restore(Database(url, Path()), file)


@pytest.mark.parametrize("fill", [as_the_release_left_it, restored])
@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_all_that_a_release_stored_opens(own_database, fill, file):
    fill(own_database(), file)
    [listed] = cases.list_cases(name="CAFE")
    case = cases.load_case(listed.id)
    assert [(one["files"], one["verdict"]) for one in case.to_dict()["decisions"]] == [(["a.jpg", "b.jpg"], "confirm")]
    assert [file.sha256() for file in cases.case_files(case.id)] == [node.sha256 for node in case.graph.nodes]
    assert [link.decided for link in case.graph.links] == ["confirmed"]
    assert [link.confirmed for link in casework.undo_decision(case.id).graph.links] == [False]
    [result] = search(ImageFile("query.jpg", encoded(sample("coffee").reduce(2))))
    assert [file.name for file in held_files(result.matches)[0]] == ["cup.jpg"]
    with transaction() as session:
        check = checks.load_check(session, 1)
        assert (check.file, check.flagged) == ("cat.jpg", True)
        assert hashlib.sha256(checks.load_pictures(session, [check.sha256])[check.sha256]).hexdigest() == check.sha256
        checks.store_captions(session, Described(file="new", regions=[], sha256="new", captioner="fake"), b"new")
        assert checks.store_checks(session, [check])[0].id == 2
        assert session.execute(text("SELECT kind, text FROM rules")).one() == ("abnormal", "shark in desert")
        assert [(one.name, one.read()[:2]) for one in jobs.job_files(session, 1)] == [("rocket.jpg", b"\xff\xd8")]
        assert session.scalar(text("SELECT count(*) FROM stored_files")) == 6


def test_the_rules_key_from_before_its_migration_was_edited_is_mended(own_database):
    as_the_release_left_it(url := own_database(), RELEASED[0])
    with Database(url, Path()).transaction() as session:
        session.execute(
            text("ALTER TABLE rules DROP CONSTRAINT rules_pkey, ADD PRIMARY KEY (set_id, text, kind, source_id)")
        )
    with database().transaction() as session:
        assert "INCLUDE (count)" in session.scalar(text("SELECT pg_get_indexdef('rules_pkey'::regclass)"))
