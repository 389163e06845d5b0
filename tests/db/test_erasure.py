import json
import subprocess
from datetime import timedelta

import pytest
from sqlalchemy import text

from case_support import write_case
from check_support import FakeCaptioner, tiny_rules
from phototrace.commonsense.results import CheckOptions
from phototrace.errors import InputError
from phototrace.images import ImageFile, find_images
from phototrace_app import cases, casework, settings
from phototrace_app.archive.indexing import drop_collection, index
from phototrace_app.checking import checks
from phototrace_app.erasure import find_image, forget_image
from phototrace_db import backup, jobs, rule_sets
from phototrace_db.detections import DetectionImageRow, DetectionRow
from phototrace_db.embedded import program
from phototrace_db.erasure import delete_old_results
from search_support import matches_of


@pytest.fixture
def files(db, tmp_path):
    tiny_rules()
    return find_images(write_case(tmp_path / "case") / "images")


def check(files, job=None):
    return list(checks.check_images(files, CheckOptions(mode="paper"), FakeCaptioner(), job=job))


def count(db, table="stored_files"):
    with db.transaction() as session:
        return session.scalar(text(f"SELECT count(*) FROM {table}"))


def add_job(session, files=()):
    return jobs.add_job(session, jobs.JobRow(kind="graph", options={}, request_id=""), files).id


def test_after_forget_a_backup_holds_neither_the_bytes_nor_the_hash(db, files, cli, tmp_path):
    erased = files[1]
    case = cases.analyse(files)
    casework.decide(case.id, "a.png", "b.png", verdict="confirm")
    alone = cases.analyse([erased, ImageFile("twin.png", erased.read())])
    index([files[0], erased, ImageFile("upload.png", erased.read())])
    checked = check(files[:2])
    with db.transaction() as session:
        add_job(session, [erased])
        jobs.finish_job(session, add_job(session), json.dumps(case.to_dict()).encode())
        rule_sets.store_calibration(session, rule_sets.lock_set(session, "default"), "fake", "own", checked)
        session.execute(text("UPDATE rule_sources SET photos = ARRAY[:photo]"), {"photo": erased.sha256()})
        session.add(DetectionRow(id=1, key="", summary={}))
        session.flush()
        session.add(DetectionImageRow(detection_id=1, forged=True, file="b", sha256=erased.sha256(), verdicts={}))

    def in_backup(name):
        backup.back_up(db, tmp_path / name)
        dump = subprocess.run([program("pg_restore"), "--file=-", tmp_path / name], capture_output=True).stdout.decode()
        marks = erased.sha256(), erased.sha256().encode().hex(), erased.read()[1000:1100].hex()
        return [mark in dump for mark in marks]

    asked = cli("forget", erased.content, check=False, stdin=subprocess.DEVNULL)
    assert "--yes" in asked.stderr
    kinds = {line.split()[0] for line in asked.stdout.splitlines()[1:]}
    assert kinds == {"case", "collection", "check", "captions", "evaluation", "rule", "job"}
    assert in_backup("before") == [True] * 3
    said = cli("forget", erased.sha256().upper(), "--yes").stdout
    assert f"case {case.id} was solved again, and has 2 images and 1 link; 1 decision went" in said
    assert f"case {alone.id} held nothing else, and was deleted" in said
    assert in_backup("after") == [False] * 3
    assert find_image(erased.sha256()).places == []
    assert "a.png" in cases.case_report(case.id)
    assert list(matches_of(erased.content)) == ["a"]
    assert [one.file for one in checks.list_checks()] == ["a.png"]


def test_a_copy_with_the_same_pixels_takes_an_erased_images_place(files):
    twin = ImageFile("z.png", files[1].read() + b"trailer")
    case = cases.analyse([*files, twin])
    forget_image(files[1].sha256())
    graph = cases.load_case(case.id).graph
    assert {tuple(graph.nodes[end].file for end in link.ends) for link in graph.links} == {
        ("a.png", "z.png"),
        ("z.png", "c.png"),
    }


def test_a_file_is_stored_once_and_goes_with_the_last_thing_that_holds_it(db, files):
    upload = ImageFile("a.png", files[0].read())
    case, checked = cases.analyse(files[:2]), check([upload]) + check([upload])
    index(upload)
    with db.transaction() as session:
        job = add_job(session, [upload])
    assert count(db) == 2
    cases.delete_case(case.id)
    drop_collection("default")
    with db.transaction() as session:
        jobs.delete_job(session, job)
    checks.delete_check(checked[0].id)
    assert [count(db), count(db, "captions")] == [1, 1]
    checks.delete_check(checked[1].id)
    assert [count(db), count(db, "captions"), count(db, "previews")] == [0, 0, 0]


def test_old_results_go_and_a_case_that_is_worked_on_stays(db, files, monkeypatch):
    cases.analyse(files[1:])
    worked_on = cases.analyse(files[:2])
    check(files[2:])
    with db.transaction() as session:
        for table, column in (("cases", "changed_at"), ("checks", "created_at"), ("previews", "created_at")):
            session.execute(text(f"UPDATE {table} SET {column} = now() - interval '31 days'"))
    casework.rename_case(worked_on.id, "Renamed")
    check(files[:1])
    monkeypatch.setenv("PHOTOTRACE_KEEP_DAYS", "30")
    assert settings.keep_for() == timedelta(days=30)
    with db.transaction() as session:
        delete_old_results(session, settings.keep_for())
    assert [one.name for one in cases.list_cases()] == ["Renamed"]
    assert [one.file for one in checks.list_checks()] == ["a.png"]
    assert [count(db), count(db, "captions")] == [2, 1]
    for wrong in ("0", "-1", "a week"):
        monkeypatch.setenv("PHOTOTRACE_KEEP_DAYS", wrong)
        with pytest.raises(InputError, match="number of days"):
            settings.keep_for()


def test_a_job_that_starts_again_lists_its_checks_once(files):
    check(files[:1], job=1)
    check(files[:1], job=2)
    check(files, job=1)
    assert sorted(one.file for one in checks.list_checks()) == ["a.png", "a.png", "b.png", "c.png"]
