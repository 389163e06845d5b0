"""From a folder of photos to a traces head, with Ray Train."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from transformers import Dinov2Model

from phototrace.errors import InputError
from phototrace.images import ImageFile, Skipped, find_images, try_load_photo
from phototrace.models import backbone
from phototrace.models.folder import WEIGHTS, write_model
from phototrace.models.hub import model_folder, model_version, prepare_device
from phototrace.traces.heatmaps import KIND, PEAK_PATCHES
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
    pairs: PositiveInt = 12
    """A step, for each worker."""
    learning_rate: PositiveFloat = 2e-3
    validate_every: PositiveInt = 500
    validation_steps: PositiveInt = 16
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
    data = hashlib.sha256(f"{[file.sha256() for file in files]}{materials}".encode()).hexdigest()
    with cluster():
        resources = Resources.settle(job.workers, job.cpus, job.gpus)
        loop = partial(_train_on_worker, config, files, materials and materials.absolute(), job.notes or {})
        storage = storage_folder(job.storage)
        return run_training(KIND, loop, config.model_dump(), data, resources, storage, job.fresh, job.progress)


def _train_on_worker(
    config: TracesConfig, files: Sequence[ImageFile], materials: Path | None, notes: dict[str, Any], worker: Worker
) -> None:
    prepare_device()
    torch.manual_seed(config.seed)
    frozen = Dinov2Model.from_pretrained(model_folder(backbone.MODEL)).to(worker.device).requires_grad_(False)
    head = TracesHead().to(worker.device)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, config.learning_rate, config.steps + 1, pct_start=0.1)
    done = worker.resume(head=head, optimizer=optimizer, schedule=schedule)
    parallel = worker.parallel(head)
    learning = [file for at, file in enumerate(files) if at % HELD_OUT_EVERY]
    batches = ForgeryBatches(learning, materials, config.pairs, f"{config.seed}/{worker.rank}")
    unseen = ForgeryBatches(files[::HELD_OUT_EVERY], materials, config.pairs, f"held out/{worker.rank}")
    validation = list(worker.batches(unseen, range(config.validation_steps)))
    for step, (pixels, labels) in enumerate(worker.batches(batches, range(done, config.steps)), done + 1):
        with worker.autocast():
            logits = parallel(_features(frozen, pixels.to(worker.device)))
        worker.descend(_loss(logits.float(), labels.to(worker.device)), optimizer, clip=1)
        schedule.step()
        if step % config.validate_every == 0 or step == config.steps:
            worker.report(step, worker.mean(_validate(frozen, head, validation), len(validation)))
    if worker.rank == 0:
        training = notes | {"config": config.model_dump(), "metrics": worker.curve[-1]}
        save_head(head.cpu().eval(), worker.folder.model, training)


def _features(frozen: Dinov2Model, pixels: Tensor) -> Tensor:
    mean, deviation = (torch.from_numpy(one).to(pixels.device) for one in (backbone.MEAN, backbone.DEVIATION))
    states = frozen(((pixels - mean) / deviation).permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
    grid = tuple(side // backbone.PATCH for side in pixels.shape[1:3])
    return torch.stack([states[layer][:, 1:].unflatten(1, grid) for layer in backbone.LAYERS], 1)


def _peaks(maps: Tensor) -> Tensor:
    return maps.flatten(-2).topk(PEAK_PATCHES).values.mean(-1)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Each patch counts, and so does each picture's peak, which is what raises a false alarm."""
    labels = labels.expand_as(logits)
    patches = cross_entropy(logits, labels, weight=1 + 2 * labels)
    return patches + PEAK_WEIGHT * cross_entropy(_peaks(logits), (labels.amax((-2, -1)) > 0.3).float())


@torch.no_grad()
def _validate(frozen: Dinov2Model, head: TracesHead, batches: list[tuple[Tensor, Tensor]]) -> dict[str, float]:
    """Sums over the batches. `direction` is how often a forgery's peak is higher than its photo's."""
    head.eval()
    sums = {"loss": 0.0, "direction": 0.0}
    for pixels, labels in batches:
        logits = head(_features(frozen, pixels.to(frozen.device)))
        peaks = _peaks(logits.mean(0)).amax(1)
        sums["loss"] += float(_loss(logits, labels.to(frozen.device)))
        sums["direction"] += float((peaks[1::2] > peaks[::2]).float().mean())
    head.train()
    return sums


def save_head(head: TracesHead, folder: Path, training: dict[str, Any]) -> None:
    weights = safetensors.torch.save({name: tensor.half() for name, tensor in head.state_dict().items()})
    preprocessing = {"backbone": model_version(backbone.MODEL), "layers": backbone.LAYERS}
    write_model(folder, KIND, "convolutions", {WEIGHTS: weights}, preprocessing=preprocessing, training=training)
