"""From a folder of photos to a registered embedding model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from phototrace.errors import InputError
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.images import Skipped, find_images
from phototrace.models.embedder import KIND
from phototrace.progress import Progress, silent
from phototrace_app.cluster import cluster
from phototrace_app.runs import storage_folder
from phototrace_db.runs import Run
from phototrace_training.launch import run_training
from phototrace_training.resources import Resources
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.loop import TaeData, train_on_worker
from phototrace_training.tae.photos import prepare_photos, split_photos


@dataclass(frozen=True)
class Job:
    """How a run is carried out, as against what it learns. Sizes that are None follow from the cluster."""

    workers: int = 1
    cpus: int | None = None
    gpus: float | None = None
    storage: Path | None = None
    fresh: bool = False
    notes: dict[str, Any] | None = None
    """For the model's card: the command, and the photos' credit."""
    progress: Progress = silent
    on_skipped: Callable[[Skipped], None] = lambda _: None


def train_tae(photos: Path, config: TaeConfig, job: Job | None = None) -> Run:
    job = job or Job()
    with cluster():
        resources = Resources.settle(job.workers, job.cpus, job.gpus)
        data = gather_data(photos, config, job)
        loop = partial(train_on_worker, config, data, job.notes or {})
        settings, storage = config.model_dump(mode="json"), storage_folder(job.storage)
        return run_training(KIND, loop, settings, data.fingerprint(), resources, storage, job.fresh, job.progress)


def gather_data(photos: Path, config: TaeConfig, job: Job) -> TaeData:
    cases = _usable_cases(config.cases) if config.cases else ()
    prepared, skipped = prepare_photos(find_images(photos), storage_folder(job.storage) / "photos", job.progress)
    for one in skipped:
        job.on_skipped(one)
    return TaeData(split_photos(prepared, config.validation_share), cases)


def _usable_cases(folder: Path) -> tuple[TrueCase, ...]:
    cases = tuple(read_cases(folder))
    if broken := next((case for case in cases if case.error), None):
        raise InputError(f"case {broken.name} cannot be used: {broken.error}")
    return cases
