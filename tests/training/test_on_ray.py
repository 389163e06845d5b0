"""Real runs, each of which is disturbed on the way."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch

from case_support import write_case
from phototrace.errors import InputError
from phototrace.models.embedder import load_embedder
from phototrace_app.compute.cluster import capacity, cluster
from phototrace_app.compute.spread import spread
from phototrace_app.models import find_model
from phototrace_app.runs import get_curve, list_runs
from phototrace_db.runs import ABANDONED
from phototrace_training.job import Job
from phototrace_training.resources import Resources
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.train import train_tae
from ray_support import family, loopback_cluster, open_beyond_loopback, survivors
from support import write_samples

pytestmark = pytest.mark.usefixtures("db")
SMALL = {"batch": 16, "validate_every": 20, "validation_quadruplets": 64}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_samples(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.json").write_text(json.dumps(SMALL))
    return tmp_path / "small.json"


def wait_for_run(still_going, wanted):
    while not (found := [run for run in list_runs() if wanted(run)]):
        assert still_going(), "it ended first"
        time.sleep(0.1)
    return found[0]


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "phototrace_cli", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def steps_of(run):
    return [point["step"] for point in get_curve(run)]


@pytest.mark.slow
def test_two_workers_survive_a_lost_node_and_end_with_identical_weights(photos, tmp_path):
    config = TaeConfig(steps=400, cases=write_case(tmp_path / "case"), **SMALL)
    with loopback_cluster() as nodes, ThreadPoolExecutor() as pool:
        with pytest.raises(InputError, match="room for 2"):
            train_tae(photos, config, Job(workers=3))
        with pytest.raises(InputError, match="0 GPUs in all"):
            train_tae(photos, config, Job(gpus=1))
        training = pool.submit(train_tae, photos, config, Job(workers=2))
        early = wait_for_run(training.running, lambda run: run.step > 0)
        nodes.kill_node()
        before = get_curve(early.id)
        nodes.add_node()
        run = training.result()
    assert before[-1]["step"] < 400
    assert [(one.id, one.status) for one in list_runs()] == [(early.id, "finished")]
    assert steps_of(run.id) == list(range(20, 401, 20))
    card = load_embedder(find_model(run.model_id)).card
    first, second = card.training["workers"]
    assert first["weights"] == second["weights"]
    assert first["shard"] != second["shard"]
    curve = get_curve(run.id)
    assert len({point["validation_loss"] for point in curve}) > 1
    assert {point["eo"] for point in curve} <= {0.5, 1}  # Of one case's two links, though one worker has no case.
    assert card.training["metrics"]["precision"] == max(point["precision"] for point in curve)


@pytest.mark.slow
def test_ctrl_c_and_kill_9_leave_nothing_running_and_the_same_command_resumes(cli, photos, small):
    command = ("train", "tae", photos, "--steps", 400, "--config", small, "--cpus", 1, "--json")
    with started(*command) as process:
        early = wait_for_run(lambda: process.poll() is None, lambda run: run.step >= 80)
        processes = family(process.pid)
        assert open_beyond_loopback(processes) == []
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert survivors(processes, 5) == []
    assert [run.status for run in list_runs()] == ["stopped"]
    before, reached = get_curve(early.id)[:2], list_runs()[0].step
    with started(*command) as process:
        wait_for_run(lambda: process.poll() is None, lambda run: run.step > reached)
        processes = family(process.pid)
    assert survivors(processes, 15) == []
    assert [(run.status, run.error) for run in list_runs()] == [("failed", ABANDONED)]
    run = json.loads(cli(*command).stdout)
    assert (run["id"], run["status"], run["config"]["batch"]) == (early.id, "finished", 16)
    assert steps_of(early.id) == list(range(20, 401, 20))
    assert get_curve(early.id)[:2] == before  # With its seconds, which a fresh start would not repeat.


def test_a_search_on_one_core_survives_a_lost_node_and_a_killed_command(cli, photos, small):
    command = ("tune", "margins", photos, "--trials", 2, "--steps", 200, "--config", small, "--json")
    with loopback_cluster(head_cpus=0) as nodes:
        with started(*command) as process:
            wait_for_run(lambda: process.poll() is None, lambda run: run.kind == "trial" and run.step > 0)
            nodes.kill_node()
            nodes.add_node()
            wait_for_run(lambda: process.poll() is None, lambda run: run.kind == "trial" and run.id == 3)
        drawn = {trial.id: trial.config for trial in list_runs(kind="trial")}
        search = json.loads(cli(*command).stdout)
    listed = [json.loads(line) for line in cli("runs", "--json").stdout.splitlines()]
    trials = [run for run in listed if run["kind"] == "trial"]
    assert (len(listed), search["status"], search["step"]) == (3, "finished", 2)
    assert len({trial["config"]["mu1"] for trial in trials}) == 2
    for trial in trials:
        config = trial["config"]
        assert 0.1 >= config["mu1"] > config["mu2"] > config["mu3"] >= 0.01
        assert config == drawn[trial["id"]]
        assert (trial["status"], trial["error"]) == ("finished" if trial["step"] == 200 else "stopped", None)
        assert steps_of(trial["id"]) == list(range(20, trial["step"] + 1, 20))
    finished = [trial for trial in trials if trial["status"] == "finished"]
    assert "`--repeats 3`" in cli("runs", search["id"]).stdout.replace("\n", " ").replace("  ", " ")
    assert search["metrics"]["best_precision"] == max(trial["metrics"]["best_precision"] for trial in finished)
    assert load_embedder(find_model(search["model_id"])).card.training["config"]["mu1"] == search["metrics"]["mu1"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine whose GPU, if any, torch cannot use")
def test_a_gpu_that_only_ray_sees_is_left_alone_and_hidden(monkeypatch):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
    with cluster(1):
        assert (capacity(0, 1), Resources.settle().gpus) == (1, 0)
        with pytest.raises(InputError, match="torch cannot use"):
            Resources.settle(gpus=1)
        [seen] = spread(lambda name: os.environ.get(name), ["CUDA_VISIBLE_DEVICES"])
    assert seen.value == ""
