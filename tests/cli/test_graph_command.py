import json
import os
import shutil
import subprocess
import sys

import pytest
from sqlalchemy import text

from case_support import write_case
from phototrace import build_graph
from phototrace.errors import InputError, NotFoundError
from phototrace.images import find_images
from phototrace_app import cases, casework
from phototrace_app.cases import analyse


@pytest.fixture
def images(tmp_path):
    return write_case(tmp_path / "case") / "images"


def test_json_is_the_librarys_with_skipped_files_and_the_case_is_stored(db, cli, images):
    (images / "cut.jpg").write_bytes((images / "a.png").read_bytes()[:900])
    printed = json.loads(cli("graph", images, "--json").stdout)
    assert printed == build_graph(images).to_dict() | {"case": 1}
    assert [one["file"] for one in printed["skipped"]] == ["cut.jpg"]
    assert cases.load_case(1).to_dict() == printed


def test_one_image_is_one_clear_line(db, cli, images):
    done = cli("graph", images / "a.png", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "at least two usable images" in done.stderr


def test_graph_loads_neither_ray_nor_torch_and_help_loads_nothing_heavy(db, images):
    def loaded(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "phototrace_cli", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    assert not loaded("graph", str(images)) & {"ray", "torch"}
    assert not loaded("--help") & {"ray", "torch", "numpy", "sqlalchemy", "cv2", "pydantic"}


def test_a_case_opens_after_its_folder_has_gone(db, cli, images, tmp_path):
    contents = [path.read_bytes() for path in sorted(images.iterdir())]
    case = cases.analyse(images)
    shutil.rmtree(images)
    assert [file.read() for file in cases.case_files(case.id)] == contents
    assert "a.png (earliest)" in cli("cases", "show", case.id, "--out", tmp_path / "report.html").stdout
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 3


def test_decisions_change_the_graph_are_kept_and_can_be_undone(db, images):
    case = cases.analyse(images)
    casework.decide(case.id, 1, 2, verdict="reject")
    assert [link.ends for link in cases.load_case(case.id).graph.links] == [(0, 1), (0, 2)]
    assert casework.undo_decision(case.id) == case
    with pytest.raises(InputError, match="only images 0 to 2"):
        casework.decide(case.id, 0, 9, verdict="confirm")


def test_deleting_a_case_keeps_the_files_of_others(db, images):
    first, second = cases.analyse(images), cases.analyse([images / "a.png", images / "b.png"])
    cases.delete_case(first.id)
    assert [one.id for one in cases.list_cases()] == [second.id]
    with db.transaction() as session:
        assert session.scalar(text("SELECT count(*) FROM stored_files")) == 2
    with pytest.raises(NotFoundError):
        cases.load_case(first.id)


def test_a_backup_restores_into_a_new_home_and_never_overwrites(db, cli, images, tmp_path):
    case, backup = cases.analyse(images), tmp_path / "all.backup"
    cli("backup", backup)
    assert "never overwrites" in cli("restore", backup, check=False).stderr
    elsewhere = os.environ | {"PHOTOTRACE_HOME": str(tmp_path / "new home")}
    (tmp_path / "cut.backup").write_bytes(backup.read_bytes()[:-5000])
    assert cli("restore", tmp_path / "cut.backup", check=False, env=elsewhere).returncode == 1
    cli("restore", backup, env=elsewhere)
    shown = cli("cases", "show", case.id, "--json", "--out", tmp_path / "graph.png", env=elsewhere)
    assert json.loads(shown.stdout) == case.to_dict()


def test_a_database_address_selects_the_users_own_server(db, cli, images, tmp_path):
    own = {"PHOTOTRACE_DATABASE_URL": f"postgresql://postgres@/postgres?host={db.embedded.join()}"}
    cli("graph", images, "--name", "mine", env=os.environ | own | {"PHOTOTRACE_HOME": str(tmp_path / "unused")})
    assert [one.name for one in cases.list_cases()] == ["mine"]
    assert not (tmp_path / "unused").exists()


def test_a_job_that_starts_again_gets_the_case_that_it_stored(db, tmp_path):
    files = find_images(write_case(tmp_path / "case") / "images")
    ids = [analyse(some, job=job).id for job, some in ((1, files), (1, files), (2, files), (2, files[:2]))]
    assert ids == [1, 1, 2, 3]
