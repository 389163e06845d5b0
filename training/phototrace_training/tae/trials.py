"""A search's trials: what each one runs, and its record. The records alone are enough to resume the search."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.integration.ray_train import TuneReportCallback

from phototrace.errors import describe
from phototrace.progress import Progress, silent
from phototrace_app.database import transaction
from phototrace_app.runs import list_runs
from phototrace_db import runs as stored
from phototrace_db.runs import Run, RunRow, Status
from phototrace_training.config import changed
from phototrace_training.launch import record_result
from phototrace_training.resources import Resources
from phototrace_training.run_folder import Point, RunFolder
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.loop import TaeData, train_on_worker
from phototrace_training.tae.space import Search
from phototrace_training.trainer import fit

SEARCHED = ("mu1", "mu2", "mu3", "learning_rate")
type Draw = Mapping[str, float]
"""A point of the search space, as Optuna sees it."""


@dataclass(frozen=True)
class Plan:
    base: TaeConfig
    search: Search
    data: TaeData
    resources: Resources
    root: Path

    @property
    def metric(self) -> str:
        return f"best_{self.base.rank_by}"

    def config(self, draw: Draw) -> TaeConfig:
        return changed(self.base, self.search.settings(draw))

    def folder(self, draw: Draw) -> RunFolder:
        """Follows from the draw, so that a trial which is queued again finds its checkpoint."""
        return RunFolder(self.root / hashlib.sha256(json.dumps(dict(draw), sort_keys=True).encode()).hexdigest()[:16])


def run_trial(draw: Draw, plan: Plan) -> Point:
    folder = plan.folder(draw)
    fit(partial(train_on_worker, plan.config(draw), plan.data, {}), folder, plan.resources, [TuneReportCallback()])
    return folder.read_curve()[-1]


def has_ended(trial: Run) -> bool:
    return trial.status != "running" and trial.error != stored.INTERRUPTED


class Recorder(tune.Callback):
    def __init__(self, search: int, plan: Plan, progress: Progress) -> None:
        self.search, self.plan, self.progress = search, plan, progress
        self._runs: dict[str, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks, and a progress display cannot be pickled."""
        return vars(self) | {"progress": silent}

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        plan, folder = self.plan, self.plan.folder(trial.config).path
        config = plan.config(trial.config).model_dump(mode="json") | asdict(plan.resources) | {"draw": trial.config}
        place = {"search_id": self.search, "key": folder.name, "folder": str(folder)}
        with transaction() as session:
            row = RunRow(kind=stored.TRIAL, config=config, steps=plan.base.steps, **place)
            self._runs[trial.trial_id] = stored.open_trial(session, row)
        self.summarise()

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: dict, **info: Any) -> None:
        self._store_curve(trial, result["step"])

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if trial.last_result["step"] < self.plan.base.steps:
            self._store_curve(trial, trial.last_result["step"])
            self._end(trial, "stopped")
        else:
            record_result(self._runs[trial.trial_id], self.plan.folder(trial.config))
            self._end(trial, "finished")

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if trial.trial_id not in self._runs:
            self.on_trial_start(iteration, trials, trial)
        error = trial.get_pickled_error()
        self._end(trial, "failed", describe(getattr(error, "cause", error)) if error else "its process died")

    def summarise(self) -> None:
        """Gives the search its count of ended trials, and the best one that ran to the end."""
        trials, metric = list_runs(search_id=self.search), self.plan.metric
        columns: dict[str, Any] = {"step": sum(map(has_ended, trials))}
        if finished := [trial for trial in trials if trial.status == "finished"]:
            best = max(finished, key=lambda trial: trial.metrics[metric])
            score = {"best_trial": best.id, metric: best.metrics[metric]}
            settings = {name: best.config[name] for name in SEARCHED}
            columns |= {"metrics": score | settings, "model_id": best.model_id}
        with transaction() as session:
            stored.update_run(session, self.search, **columns)
        self.progress(f"Trials of search {self.search}", columns["step"], self.plan.search.trials)

    def _store_curve(self, trial: Trial, step: int) -> None:
        """Workers may have run on, but a trial is judged by what the scheduler saw."""
        curve = [point for point in self.plan.folder(trial.config).read_curve() if point["step"] <= step]
        with transaction() as session:
            stored.store_curve(session, self._runs[trial.trial_id], curve)

    def _end(self, trial: Trial, status: Status, error: str | None = None) -> None:
        with transaction() as session:
            stored.end_run(session, self._runs[trial.trial_id], status, error)
        if status == "finished":
            shutil.rmtree(self.plan.folder(trial.config).path, ignore_errors=True)
        self.summarise()
