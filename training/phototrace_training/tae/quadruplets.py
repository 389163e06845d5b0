"""Batches of quadruplets: an anchor, a positive, a weak positive and a negative.

A keypoint's patch is followed through five transformations. The six versions hold one quadruplet of each of the
paper's four kinds, and other photos' anchors serve as negatives: four quadruplets cost six patches, not sixteen.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import Dataset

from phototrace.images import Pixels
from phototrace.models.tae_format import PATCH_SIDE, Patches
from phototrace.provenance.baselines.frames import Frames, Sampling, patch_of_each
from phototrace_training.edits.chance import Chance
from phototrace_training.tae.photos import random_window
from phototrace_training.tae.transformations import Matrix, draw_transformations

EASY = ((1, 4), (2, 5))
HARD = ((1, 2), (2, 3))
KINDS = EASY + HARD
"""How many transformations lie between the anchor and the positive, and the anchor and the weak positive."""
VERSIONS = 6
SHIFT_DRIFT, TURN_DRIFT, SIZE_DRIFT = 0.3, 0.025, 0.015
"""In patch pixels, radians and log size. After an edit, SIFT finds a keypoint near, not at, where it was tracked to."""


class HistoryBatch(NamedTuple):
    patches: Tensor
    """uint8 [histories, 6, 64, 64, 3]: each anchor, then its patch after one to five transformations."""
    photos: Tensor
    """[histories]: which photo each came from."""


class Quadruplets(NamedTuple):
    """Embeddings, each [histories, 4 kinds, dimensions]."""

    anchor: Tensor
    positive: Tensor
    weak: Tensor
    negative: Tensor


def edit_histories(windows: Sequence[tuple[Pixels, Frames]], sampling: Sampling, chance: Chance) -> Patches:
    """[histories, 6, 64, 64, 3]. The histories advance together, so that their frames are tracked in one call."""
    pictures, frames = [pixels for pixels, _ in windows], np.concatenate([frame for _, frame in windows])
    chains = [draw_transformations(VERSIONS - 1, chance) for _ in windows]
    patches = np.empty((len(windows), VERSIONS, PATCH_SIDE, PATCH_SIDE, 3), np.uint8)
    for version in range(VERSIONS):
        if version:
            edited = [chain[version - 1](pixels, chance) for chain, pixels in zip(chains, pictures, strict=True)]
            pictures = [pixels for pixels, _ in edited]
            frames = track(frames, np.array([matrix for _, matrix in edited])) @ _drift(len(frames), chance.arrays())
        patches[:, version] = patch_of_each(pictures, frames, sampling)
    return patches


def track(frames: Frames, homographies: Matrix) -> Frames:
    """Where each frame lands. It stays square, as a detector's would, so shear and perspective show in the patch."""
    moved = homographies[:, :, :2] @ frames
    moved[:, :, 2] += homographies[:, :, 2]
    centres = moved[:, :2, 2] / moved[:, 2:, 2]
    linear = (moved[:, :2, :2] - centres[:, :, None] * moved[:, 2:, :2]) / moved[:, 2:, 2:]
    a, b, c, d = linear.reshape(-1, 4).T
    hand = np.sign(a * d - b * c)
    cos, sin = (a + hand * d) / 2, (c - hand * b) / 2
    rows = [cos, -hand * sin, centres[:, 0], sin, hand * cos, centres[:, 1]]
    return np.stack(rows, axis=1, dtype=np.float32).reshape(-1, 2, 3)


def _drift(count: int, random: Generator) -> Frames:
    x, y, turn, size = random.normal(0, (SHIFT_DRIFT, SHIFT_DRIFT, TURN_DRIFT, SIZE_DRIFT), (count, 4)).T
    rows = [1 + size, -turn, x, turn, 1 + size, y, 0 * x, 0 * x, 0 * x + 1]
    return np.stack(rows, axis=1, dtype=np.float32).reshape(-1, 3, 3)


class HistoryBatches(Dataset[HistoryBatch]):
    """Batch `step` follows from the seed and the step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, photos: Sequence[Path], quadruplets: int, sampling: Sampling, seed: Sequence[int]) -> None:
        self.photos, self.sampling, self.seed = photos, sampling, seed
        self.histories = quadruplets // len(KINDS)

    def __getitem__(self, step: int) -> HistoryBatch:
        random = np.random.default_rng([*self.seed, step])
        chosen = np.resize(random.permutation(len(self.photos)), self.histories)
        windows = [random_window(self.photos[photo], self.sampling, random) for photo in chosen.tolist()]
        patches = edit_histories(windows, self.sampling, Chance(random.bytes(8)))
        return HistoryBatch(torch.from_numpy(patches), torch.from_numpy(chosen))


def shard(photos: Sequence[Path], rank: int, workers: int) -> Sequence[Path]:
    """A worker's own photos. Negatives need two, so workers share the photos of a set too small for that."""
    return photos[rank::workers] if len(photos) >= 2 * workers else photos


def embed(network: nn.Module, batch: HistoryBatch, device: torch.device) -> Tensor:
    """[histories, 6, dimensions]."""
    patches = batch.patches.to(device, non_blocking=True)
    return network(patches.flatten(0, 1)).unflatten(0, patches.shape[:2])


def form_quadruplets(vectors: Tensor, photos: Tensor, candidates: int = 1) -> Quadruplets:
    """From the embeddings [histories, 6, dimensions] of a batch.

    The negative is the nearest to the anchor of `candidates` anchors from other photos; one makes it a random patch.
    """
    anchors, count = vectors[:, 0], len(vectors)
    rows, photos = torch.arange(count, device=vectors.device), photos.to(vectors.device)
    others = (rows[:, None] + rows[None, 1:]) % count
    foreign = photos[others] != photos[:, None]
    eligible = foreign & (foreign.cumsum(dim=1) <= candidates)
    nearness = (anchors @ anchors.T).detach().gather(1, others).masked_fill(~eligible, -torch.inf)
    negatives = anchors[others[rows, nearness.argmax(dim=1)]]
    positive, weak = (vectors[:, list(versions)] for versions in zip(*KINDS, strict=True))
    return Quadruplets(anchors[:, None].expand_as(weak), positive, weak, negatives[:, None].expand_as(weak))
