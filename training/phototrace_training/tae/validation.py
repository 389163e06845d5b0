"""Measuring a network on photos and cases that it does not train on. Each worker takes a share."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from phototrace.evaluation.cases import TrueCase
from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.images import load_photos
from phototrace.models.weights import torch_forward
from phototrace.provenance.baselines.frames import Frames, frame_patches
from phototrace.provenance.baselines.patch_graph import link_by_patches
from phototrace.provenance.baselines.tae import DISTANCES, sample_frames
from phototrace.provenance.build import PATCH_METHOD_SIDE
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.loss import quadruplet_loss, rightly_ordered
from phototrace_training.tae.quadruplets import HistoryBatches, embed, form_quadruplets
from phototrace_training.worker import Worker

BATCH = 128
SEED = (0,)
"""Fixed, and unlike any training seed, so that every run on the same photos faces the same quadruplets."""


class Validation:
    def __init__(self, config: TaeConfig, photos: Sequence[Path], cases: Sequence[TrueCase], worker: Worker) -> None:
        self.config, self.worker = config, worker
        size = min(BATCH, config.validation_quadruplets)
        own = range(worker.rank, config.validation_quadruplets // size, worker.count)
        self.batches = list(worker.batches(HistoryBatches(photos, size, config.sampling, SEED), own))
        self.cases = cases[worker.rank :: worker.count]
        self._frames: dict[str, Frames] = {}

    @torch.no_grad()
    def __call__(self, network: nn.Module) -> dict[str, float]:
        network.eval()
        metrics = self._on_quadruplets(network)
        if self.config.cases:
            total = sum(self._edge_overlap(network, case) for case in self.cases)
            metrics |= self.worker.mean({"eo": total}, len(self.cases))
        network.train()
        return metrics

    def _on_quadruplets(self, network: nn.Module) -> dict[str, float]:
        config, loss, precision = self.config, 0.0, 0.0
        for batch in self.batches:
            quadruplets = form_quadruplets(embed(network, batch, self.worker.device), batch.photos, config.negatives)
            loss += quadruplet_loss(quadruplets, config.mu1, config.mu2, config.mu3).mean().item()
            precision += rightly_ordered(quadruplets).float().mean().item()
        return self.worker.mean({"validation_loss": loss, "precision": precision}, len(self.batches))

    def _edge_overlap(self, network: nn.Module, case: TrueCase) -> float:
        photos, _ = load_photos(case.files, PATCH_METHOD_SIDE)
        forward, descriptors = torch_forward(network), []
        for photo in photos:
            if photo.sha256 not in self._frames:
                self._frames[photo.sha256] = sample_frames(photo.pixels)
            descriptors.append(forward(frame_patches(photo.pixels, self._frames[photo.sha256], self.config.sampling)))
        tree = link_by_patches(descriptors, distance=DISTANCES[self.config.sampling])
        links = [(photos[link.source].file, photos[link.target].file) for link in tree]
        return overlap(NamedGraph.from_links(links), case.truth).eo
