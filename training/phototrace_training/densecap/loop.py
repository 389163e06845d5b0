"""What each worker does in a DenseCap run."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from phototrace.captioning.densecap.network import DenseCap
from phototrace.captioning.densecap.weights import load_network, save_network
from phototrace_training.densecap.batches import RegionBatches
from phototrace_training.densecap.config import DenseCapConfig
from phototrace_training.densecap.index import RegionIndex
from phototrace_training.densecap.text_batches import TextBatches
from phototrace_training.worker import Worker

WARM_UP_STEPS = 20
MAX_GRADIENT_NORM = 5


def train_on_worker(
    config: DenseCapConfig, start: Path, indexes: Sequence[RegionIndex], notes: dict[str, Any], worker: Worker
) -> None:
    """`start` is the model folder to begin from, and `notes` go into the new model's card."""
    network = load_network(start).to(worker.device).train()
    optimizer, schedule = build_optimizer(network, config)
    done = worker.resume(network=network, optimizer=optimizer, schedule=schedule)
    torch.manual_seed(hash((config.seed, worker.rank, done)))
    parallel = worker.parallel(network, find_unused_parameters=bool(config.backbone_after or network.text))
    batches = RegionBatches(indexes, config, network.vocabulary, network.architecture.side, worker.rank, worker.count)
    text = TextBatches(start, network) if config.text_batch else None
    recent = []
    for step, examples in enumerate(worker.batches(batches, range(done, config.steps)), done + 1):
        with worker.autocast():
            backbone_learns = config.backbone_after is not None and step > config.backbone_after
            losses = weigh(parallel(examples, backbone_learns, text and text.draw(config.text_batch)), config)
        worker.descend(losses["loss"], optimizer, MAX_GRADIENT_NORM)
        schedule.step()
        recent.append({name: loss.detach() for name, loss in losses.items()})
        if step % config.report_every == 0 or step == config.steps:
            sums = {name: torch.stack([one[name] for one in recent]).sum().item() for name in losses}
            worker.report(step, worker.mean(sums, len(recent)))
            recent = []
    if worker.rank == 0:
        training = {"config": config.model_dump(mode="json"), "metrics": worker.curve[-1], "workers": worker.count}
        save_network(network, worker.folder.model, notes | training)


def weigh(losses: dict[str, Tensor], config: DenseCapConfig) -> dict[str, Tensor]:
    """The five losses, with their weighted sum as `loss`."""
    total = torch.stack([getattr(config, f"{name}_weight") * loss for name, loss in losses.items()]).sum()
    return {"loss": total} | {f"{name}_loss": loss for name, loss in losses.items()}


def build_optimizer(network: DenseCap, config: DenseCapConfig) -> tuple[torch.optim.Optimizer, LambdaLR]:
    """Also freezes whatever is not to learn."""
    body = [] if network.text else list(network.backbone.body.parameters())
    fixed = len(body) if config.backbone_after is None else network.architecture.fixed_tensors
    for tensor in body[:fixed]:
        tensor.requires_grad_(False)
    heads = [tensor for name, tensor in network.named_parameters() if not name.startswith("backbone.body.")]
    groups: list[dict[str, Any]] = [{"params": heads}, {"params": body[fixed:], "lr": config.backbone_learning_rate}]
    optimizer = torch.optim.AdamW(groups, config.learning_rate, weight_decay=config.weight_decay, fused=True)

    def share_of_rate(step: int) -> float:
        return min(1, (step + 1) / WARM_UP_STEPS) * (1 + math.cos(math.pi * step / config.steps)) / 2

    return optimizer, LambdaLR(optimizer, share_of_rate)
