"""From a folder of photos to a registered embedding model."""

from functools import partial
from pathlib import Path

from phototrace.errors import InputError
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.images import find_images
from phototrace.models.embedder import KIND
from phototrace_app.compute.cluster import cluster
from phototrace_app.runs import storage_folder
from phototrace_db.runs import Run
from phototrace_training.job import Job
from phototrace_training.launch import run_training
from phototrace_training.resources import Resources
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.loop import TaeData, train_on_worker
from phototrace_training.tae.photos import prepare_photos, split_photos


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
