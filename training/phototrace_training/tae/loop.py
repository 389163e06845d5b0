"""What each worker does in an embedding run."""

import copy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from phototrace.evaluation.cases import TrueCase
from phototrace.models.networks import build_network
from phototrace.models.weights import save_network
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.loss import quadruplet_loss
from phototrace_training.tae.photos import PhotoSplit
from phototrace_training.tae.quadruplets import HistoryBatch, HistoryBatches, embed, form_quadruplets, shard
from phototrace_training.tae.validation import Validation
from phototrace_training.worker import Worker

PLATEAU_FACTOR = 0.1
LEAST_BATCH = 8


@dataclass(frozen=True)
class TaeData:
    photos: PhotoSplit
    cases: tuple[TrueCase, ...] = ()

    def fingerprint(self) -> str:
        photos = (*self.photos.training, *self.photos.validation)
        return _digest(part.encode() for part in (*(p.name for p in photos), *(c.fingerprint() for c in self.cases)))


def train_on_worker(config: TaeConfig, data: TaeData, notes: dict[str, Any], worker: Worker) -> None:
    """`notes` go into the model's card."""
    learner = Learner(config, worker)
    photos = shard(data.photos.training, worker.rank, worker.count)
    size = max(LEAST_BATCH, config.batch // worker.count)
    batches = HistoryBatches(photos, size, config.sampling, (config.seed, worker.rank, worker.count))
    validate = Validation(config, data.photos.validation, data.cases, worker)
    losses = []
    for step, batch in enumerate(worker.batches(batches, range(learner.resumed, config.steps)), learner.resumed + 1):
        losses.append(learner.learn(batch))
        if step % config.validate_every == 0 or step == config.steps:
            worker.share_statistics(learner.network)
            loss = worker.mean({"loss": torch.stack(losses).sum().item()}, len(losses))
            learner.review(step, loss | validate(learner.network))
            losses = []
    learner.save(notes, list(photos))


class Learner:
    """The network, its optimiser, and its best state so far."""

    def __init__(self, config: TaeConfig, worker: Worker) -> None:
        self.config, self.worker = config, worker
        torch.manual_seed(config.seed)
        self.network = build_network(config.network).to(worker.device)
        self.best = copy.deepcopy(self.network)
        self.optimizer = torch.optim.SGD(
            self.network.parameters(),
            config.learning_rate,
            config.momentum,
            weight_decay=config.weight_decay,
            nesterov=True,
        )
        self.schedule = ReduceLROnPlateau(self.optimizer, factor=PLATEAU_FACTOR, patience=config.patience)
        self.resumed = worker.resume(
            network=self.network, best=self.best, optimizer=self.optimizer, schedule=self.schedule
        )
        self.parallel = worker.parallel(self.network)

    def learn(self, batch: HistoryBatch) -> torch.Tensor:
        config = self.config
        with self.worker.autocast():
            vectors = embed(self.parallel, batch, self.worker.device)
        quadruplets = form_quadruplets(vectors, batch.photos, config.negatives)
        loss = quadruplet_loss(quadruplets, config.mu1, config.mu2, config.mu3).mean()
        self.worker.descend(loss, self.optimizer)
        return loss.detach()

    def review(self, step: int, metrics: dict[str, float]) -> None:
        """Keeps the network if it is the best yet, slows learning on a plateau, and reports."""
        measure = self.config.rank_by
        record = max((point[measure] for point in self.worker.curve), default=-1.0)
        if metrics[measure] > record:
            self.best.load_state_dict(self.network.state_dict())
        rate = self.optimizer.param_groups[0]["lr"]
        self.schedule.step(metrics["validation_loss"])
        self.worker.report(step, metrics | {f"best_{measure}": max(record, metrics[measure]), "learning_rate": rate})

    def save(self, notes: dict[str, Any], photos: list[Path]) -> None:
        config, worker = self.config, self.worker
        shard_id = _digest(photo.name.encode() for photo in photos)
        workers = worker.gather({"photos": len(photos), "shard": shard_id, "weights": _weights_digest(self.network)})
        if worker.rank == 0:
            metrics = max(worker.curve, key=lambda point: point[config.rank_by])
            training = notes | {"config": config.model_dump(mode="json"), "metrics": metrics, "workers": workers}
            save_network(self.best, config.network, config.sampling, worker.folder.model, training)


def _weights_digest(network: nn.Module) -> str:
    return _digest(tensor.cpu().numpy().tobytes() for tensor in network.state_dict().values())


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
