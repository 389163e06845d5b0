"""Searching the margins with Ray Tune: Optuna proposes, ASHA stops weak trials, and each trial is a Ray Train run."""

import logging
import math
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import optuna
from optuna.distributions import FloatDistribution
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from phototrace.errors import UnavailableError
from phototrace_app.compute.cluster import capacity, cluster, require
from phototrace_app.runs import get_curve, get_run, list_runs, recorded_run, storage_folder
from phototrace_db.runs import SEARCH, Run
from phototrace_training.config import changed
from phototrace_training.job import Job
from phototrace_training.resources import Resources
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.repeats import repeat_winner
from phototrace_training.tae.space import SHARE_RANGE, SHARES, Search
from phototrace_training.tae.train import gather_data
from phototrace_training.tae.trials import Plan, Recorder, has_ended, run_trial

FIRST_RUNG = 1 / 4
RANDOM_TRIALS = 6
NO_CORE = tune.PlacementGroupFactory([{"node:__internal_head__": 0.001}])
"""A trial's own process only waits. Holding no core, it cannot starve its workers; on the head, it outlives them."""


def search_margins(
    photos: Path, config: TaeConfig, search: Search, job: Job | None = None, at_once: int | None = None
) -> Run:
    """The search's record. An interrupted search with the same settings and photos is resumed."""
    job = job or Job()
    storage = storage_folder(job.storage)
    config = changed(config, {"validate_every": min(config.validate_every, math.ceil(config.steps * FIRST_RUNG))})
    with cluster():
        resources = Resources.settle(job.workers, job.cpus or 1, job.gpus)
        if resources.gpus and not job.cpus:  # On one core, a GPU would wait for its batches.
            resources = replace(
                resources, cpus=Resources.settle(capacity(1, resources.gpus), None, resources.gpus).cpus
            )
        at_once = at_once or max(1, capacity(resources.cpus, resources.gpus) // resources.workers)
        require(at_once * resources.workers, resources.cpus, resources.gpus)
        data = gather_data(photos, config, job)
        searched = {"mu1", "mu2", "mu3"} | ({"learning_rate"} if search.learning_rates else set())
        settings = config.model_dump(mode="json", exclude=searched) | search.model_dump(mode="json")
        identity = [settings, data.fingerprint()]
        with recorded_run(SEARCH, identity, settings | asdict(resources), search.trials, storage, job.fresh) as run:
            plan = Plan(config, search, data, resources, Path(run.folder))
            _run_remaining(plan, Recorder(run.id, plan, job.progress), at_once)
            if search.repeats:
                repeat_winner(get_run(run.id), plan, job.progress)
    shutil.rmtree(plan.root, ignore_errors=True)
    return get_run(run.id)


def _run_remaining(plan: Plan, recorder: Recorder, at_once: int) -> None:
    earlier = list_runs(search_id=recorder.search)[::-1]
    if remaining := plan.search.trials - sum(map(has_ended, earlier)):
        with _tune_kept_in_its_place():
            _tuner(plan, earlier, recorder, remaining, at_once).fit()
    recorder.summarise()
    trials = list_runs(search_id=recorder.search)
    if sum(map(has_ended, trials)) < plan.search.trials:
        raise KeyboardInterrupt  # Tune catches Ctrl-C, and returns as if it had finished.
    if not any(trial.status == "finished" for trial in trials):
        reason = next((trial.error for trial in trials if trial.error), "each was stopped early")
        raise UnavailableError(f"no trial finished: {reason}; --fresh starts the search anew")


def _tuner(plan: Plan, earlier: Sequence[Run], recorder: Recorder, remaining: int, at_once: int) -> tune.Tuner:
    return tune.Tuner(
        tune.with_resources(tune.with_parameters(run_trial, plan=plan), NO_CORE),
        tune_config=tune.TuneConfig(
            search_alg=_searcher(plan, earlier),
            scheduler=_scheduler(plan, earlier),
            num_samples=remaining,
            max_concurrent_trials=at_once,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            storage_path=str(plan.root),
            name=f"tune-{secrets.token_hex(4)}",
            verbose=0,
            callbacks=[recorder],
            failure_config=tune.FailureConfig(max_failures=1),
        ),
    )


def _searcher(plan: Plan, earlier: Sequence[Run]) -> OptunaSearch:
    """Learns from the trials that have ended, and proposes the interrupted ones first."""
    space = {name: FloatDistribution(*SHARE_RANGE) for name in SHARES}
    if plan.search.learning_rates:
        space["learning_rate"] = FloatDistribution(*plan.search.learning_rates, log=True)
    seed = plan.base.seed + len(earlier)  # The first seed would propose the first trials again.
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
    interrupted = [trial.config["draw"] for trial in earlier if not has_ended(trial)]
    searcher = OptunaSearch(space, plan.metric, "max", points_to_evaluate=interrupted, sampler=sampler)
    for trial in filter(has_ended, earlier):
        searcher.add_evaluated_point(trial.config["draw"], trial.metrics.get(plan.metric), trial.status == "failed")
    return searcher


class _Asha(ASHAScheduler):
    def __init__(self, metric: str, steps: int) -> None:
        super().__init__("step", metric, "max", steps, math.ceil(steps * FIRST_RUNG), reduction_factor=2)
        self.steps = steps

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        """A trial at its last step is left to save its model."""
        decision = super().on_trial_result(tune_controller, trial, result)
        return self.CONTINUE if result["step"] >= self.steps else decision


def _scheduler(plan: Plan, earlier: Sequence[Run]) -> ASHAScheduler:
    scheduler = _Asha(plan.metric, plan.base.steps)
    for trial in filter(has_ended, earlier):
        rival = SimpleNamespace(trial_id=f"run {trial.id}")
        scheduler.on_trial_add(None, rival)
        for point in get_curve(trial.id):
            scheduler.on_trial_result(None, rival, point)
    return scheduler


@contextmanager
def _tune_kept_in_its_place() -> Iterator[None]:
    """Tune logs advice that does not apply here, writes logs that nobody reads, and keeps the handler of Ctrl-C."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("ray", "ray.tune", "optuna")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        stack.enter_context(patch.dict(os.environ, TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", RAY_AIR_NEW_OUTPUT="0"))
        yield
