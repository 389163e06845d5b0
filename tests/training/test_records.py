import json
import shutil
import subprocess
import sys
import time

import pytest

from phototrace.errors import InputError, NotFoundError, UnavailableError
from phototrace.models.folder import WEIGHTS, read_card, write_model
from phototrace_app import models
from phototrace_app.runs import get_curve, get_run, list_runs, recorded_run
from phototrace_db import models as stored_models
from phototrace_db.runs import store_curve

pytestmark = pytest.mark.usefixtures("db")


def register(folder, content, kind="tae"):
    write_model(folder, kind, "compact", {WEIGHTS: content}, training={"metrics": {"best_precision": 0.5}})
    return models.register_model(folder).id


def default_id(kind="tae"):
    folder = models.default_model(kind)
    return folder and read_card(folder).id


def test_a_model_becomes_the_default_and_each_step_can_be_taken_back(tmp_path):
    first, second = register(tmp_path / "a", b"a"), register(tmp_path / "b", b"b")
    other = register(tmp_path / "c", b"c", "densecap")
    assert default_id() is None
    for name in (first, other, second, second, "shipped"):
        models.use_model(name)
    for expected in (None, second, first):
        assert default_id() == expected
        models.use_previous_model()
    assert (default_id(), default_id("densecap")) == (None, other)
    with pytest.raises(InputError, match="none to go back to"):
        models.use_previous_model()


def test_the_database_alone_holds_a_model(tmp_path, home, monkeypatch):
    monkeypatch.setattr(stored_models, "PART_BYTES", 100)
    content = bytes(range(256))
    models.use_model(register(tmp_path / "made", content))
    shutil.rmtree(tmp_path / "made")
    shutil.rmtree(home / "models", ignore_errors=True)
    assert (models.default_model() / WEIGHTS).read_bytes() == content


def test_a_damaged_unpacked_model_is_unpacked_again(tmp_path):
    models.use_model(register(tmp_path, b"whole"))
    (models.default_model() / WEIGHTS).write_bytes(b"who")
    assert (models.default_model() / WEIGHTS).read_bytes() == b"whole"


def test_a_model_is_found_by_id_or_folder_and_the_default_cannot_be_removed(tmp_path):
    model = register(tmp_path, b"a")
    assert models.register_model(tmp_path).id == read_card(models.find_model(model)).id == model
    assert (models.find_model(str(tmp_path)), models.find_model("shipped")) == (tmp_path, None)
    with pytest.raises(UnavailableError, match="densecap model is needed"):
        models.find_model(model, "densecap")
    models.use_model(model)
    with pytest.raises(InputError, match="is the default"):
        models.remove_model(model)
    models.use_previous_model()
    models.remove_model(model)
    with pytest.raises(NotFoundError):
        models.find_model(model)


def test_the_models_command(cli, tmp_path):
    model = register(tmp_path, b"a")
    assert model in cli("models", "use", model).stdout
    listed = [json.loads(line) for line in cli("models", "--json").stdout.splitlines()]
    assert [(one["id"] == model, one["default"]) for one in listed] == [(True, True), (False, False)]
    assert listed[1]["id"] in cli("models", "back").stdout


def test_only_an_unfinished_idle_run_with_the_same_identity_is_resumed(tmp_path):
    def start(identity="a", **options):
        return recorded_run("tae", identity, {}, 10, tmp_path, **options)

    with pytest.raises(KeyboardInterrupt), start() as first:
        raise KeyboardInterrupt
    assert get_run(first.id).status == "stopped"
    with start("b") as other, start("b") as beside:
        assert len({first.id, other.id, beside.id}) == 3
    with pytest.raises(InputError), start() as again:
        assert (again.id, again.status, again.folder) == (first.id, "running", first.folder)
        raise InputError("no good")
    assert (get_run(first.id).status, get_run(first.id).error) == ("failed", "no good")
    with start(fresh=True) as fresh:
        assert fresh.id != first.id
    with start() as after_success:
        assert after_success.id > fresh.id


def test_a_killed_run_is_not_shown_as_running(tmp_path):
    script = (
        "import os; from phototrace_app.runs import recorded_run\n"
        "with recorded_run('tae', 1, {}, 10, __import__('pathlib').Path('unused')): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    deadline = time.monotonic() + 20
    while list_runs()[0].status == "running" and time.monotonic() < deadline:
        time.sleep(0.05)
    [run] = list_runs()
    assert run.status == "failed"
    assert "resumes" in run.error


def test_steps_repeated_after_a_restart_appear_once(db, tmp_path):
    with recorded_run("tae", 1, {}, 10, tmp_path) as run:
        for curve in (
            [{"step": 1, "loss": 3}, {"step": 2, "loss": 2}],
            [{"step": 1, "loss": 3}, {"step": 2, "loss": 1}],
        ):
            with db.transaction() as session:
                store_curve(session, run.id, curve)
    assert get_curve(run.id) == curve
    assert (get_run(run.id).step, get_run(run.id).metrics) == (2, {"loss": 1})
