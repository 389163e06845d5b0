"""From a folder of photos to a traces head, with Ray Train."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from phototrace.errors import InputError
from phototrace.images import ImageFile, Skipped, find_images, try_load_photo
from phototrace.models import backbone
from phototrace.models.export import to_onnx
from phototrace.models.folder import WEIGHTS, write_model
from phototrace.models.hub import model_version
from phototrace.traces.heatmaps import KIND, ONNX, PEAK_PATCHES
from phototrace_app.compute.cluster import cluster
from phototrace_app.runs import storage_folder
from phototrace_db.runs import Run
from phototrace_training.config import Config
from phototrace_training.job import Job
from phototrace_training.launch import run_training
from phototrace_training.resources import Resources
from phototrace_training.traces.examples import ForgeryBatches
from phototrace_training.traces.network import TracesHead
from phototrace_training.worker import Worker

HELD_OUT_EVERY = 5
MIN_PHOTOS = 10
MIN_SIDE = 128
PEAK_WEIGHT = 0.1


class TracesConfig(Config, frozen=True):
    steps: PositiveInt = 2000
    batches: PositiveInt = 500
    """Made once for each worker, and then used in turn."""
    batch: PositiveInt = 8
    members: PositiveInt = 2
    learning_rate: PositiveFloat = 2e-3
    validate_every: PositiveInt = 500
    validation_batches: PositiveInt = 16
    seed: int = 0


def train_traces(photos: Path, materials: Path | None, config: TracesConfig, job: Job) -> Run:
    files = []
    for file in find_images(photos):
        if isinstance(photo := try_load_photo(file, 2 * MIN_SIDE), Skipped):
            job.on_skipped(photo)
        elif min(photo.width, photo.height) >= MIN_SIDE:
            files.append(file)
    if len(files) < MIN_PHOTOS:
        raise InputError(f"{photos} needs at least {MIN_PHOTOS} photos of {MIN_SIDE} pixels a side")
    storage, materials = storage_folder(job.storage), materials and materials.absolute()
    data = hashlib.sha256(f"{[file.sha256() for file in files]}{materials}{config.batch}".encode()).hexdigest()[:16]
    with cluster():
        resources = Resources.settle(job.workers, job.cpus, job.gpus)
        loop = partial(_train_on_worker, config, files, materials, storage / "forgeries" / data, job.notes or {})
        return run_training(KIND, loop, config.model_dump(), data, resources, storage, job.fresh, job.progress)


def _train_on_worker(
    config: TracesConfig,
    files: Sequence[ImageFile],
    materials: Path | None,
    cache: Path,
    notes: dict[str, Any],
    worker: Worker,
) -> None:
    torch.manual_seed(config.seed)
    head = TracesHead(config.members).to(worker.device)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, config.learning_rate, config.steps + 1, pct_start=0.1)
    done = worker.resume(head=head, optimizer=optimizer, schedule=schedule)
    parallel = worker.parallel(head)
    learning = [file for at, file in enumerate(files) if at % HELD_OUT_EVERY]
    batches = ForgeryBatches(learning, materials, config.batch, cache / f"learning-{worker.rank}")
    unseen = ForgeryBatches(files[::HELD_OUT_EVERY], materials, config.batch, cache / f"held-out-{worker.rank}")
    order = [step % config.batches for step in range(done, config.steps)]
    for step, batch in enumerate(worker.batches(batches, order), done + 1):
        worker.descend(_loss(parallel, batch, worker.device), optimizer, clip=1)
        schedule.step()
        if step % config.validate_every == 0 or step == config.steps:
            with torch.no_grad():
                held_out = worker.batches(unseen, range(config.validation_batches))
                total = sum(float(_loss(head.eval(), one, worker.device)) for one in held_out)
            head.train()
            worker.report(step, worker.mean({"loss": total}, config.validation_batches))
    if worker.rank == 0:
        _save(
            head.cpu().eval(), worker.folder.model, notes | {"config": config.model_dump(), "metrics": worker.curve[-1]}
        )


def _loss(head: nn.Module, batch: dict[str, Tensor], device: torch.device) -> Tensor:
    """Each patch counts, and so does each picture's peak, which is what raises a false alarm."""
    logits = head(batch["features"].to(device).float())
    labels = batch["labels"].to(device).clamp(0, 1).expand_as(logits)
    peaks = logits.flatten(-2).topk(PEAK_PATCHES).values.mean(-1)
    patches = cross_entropy(logits, labels, weight=1 + 2 * labels)
    return patches + PEAK_WEIGHT * cross_entropy(peaks, (labels.amax((-2, -1)) > 0.3).float())


def _save(head: TracesHead, folder: Path, training: dict[str, Any]) -> None:
    example = torch.zeros(1, len(backbone.LAYERS), 5, 7, backbone.WIDTH)
    files = {
        WEIGHTS: safetensors.torch.save({name: tensor.half() for name, tensor in head.state_dict().items()}),
        ONNX: to_onnx(head, {"features": example}, ["logits"], {"features": (2, 3)}),
    }
    preprocessing = {"backbone": model_version(backbone.MODEL), "layers": backbone.LAYERS}
    write_model(folder, KIND, "convolutions", files, preprocessing=preprocessing, training=training)
