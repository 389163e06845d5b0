"""Training a search's winner and its starting settings again on fresh seeds. The winner's own score is too kind."""

import json
from functools import partial

from phototrace.evaluation.summary import summarise
from phototrace.models.tae_format import KIND
from phototrace.outputs import write_output
from phototrace.progress import Progress
from phototrace_app.database import transaction
from phototrace_db.runs import Run, update_run
from phototrace_training.config import changed
from phototrace_training.launch import run_training
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.loop import train_on_worker
from phototrace_training.tae.trials import SEARCHED, Plan


def repeat_winner(search: Run, plan: Plan, progress: Progress) -> None:
    """Adds the winner's mean gain, with its 95% interval, to the search's metrics."""
    winner = {name: search.metrics[name] for name in SEARCHED}
    gains = []
    for seed in range(plan.base.seed + 1, plan.base.seed + 1 + plan.search.repeats):
        default = changed(plan.base, {"seed": seed})
        rivals = {"winner": changed(default, winner), "default": default}
        first, second = (_score(f"{name}-{seed}", config, plan, progress) for name, config in rivals.items())
        gains.append(first - second)
    gain = summarise(gains, bounds=(-1.0, 1.0))
    found = {"repeats": gain.count, "gain": gain.mean, "gain_low": gain.low, "gain_high": gain.high}
    with transaction() as session:
        update_run(session, search.id, metrics=search.metrics | found)


def _score(name: str, config: TaeConfig, plan: Plan, progress: Progress) -> float:
    """Kept in the search's folder, so that a resumed search trains nothing twice."""
    if not (file := plan.root / f"{name}.json").exists():
        loop, settings = partial(train_on_worker, config, plan.data, {}), config.model_dump(mode="json")
        run = run_training(KIND, loop, settings, plan.data.fingerprint(), plan.resources, plan.root, progress=progress)
        write_output(file, json.dumps(run.metrics[plan.metric]))
    return json.loads(file.read_bytes())
