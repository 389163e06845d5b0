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
from phototrace.models.embedder import Patches
from phototrace.provenance.baselines.frames import Frames, Sampling, frame_patches
from phototrace_training.tae.photos import random_window
from phototrace_training.tae.transformations import Matrix, draw_transformations

EASY = ((1, 4), (2, 5))
HARD = ((1, 2), (2, 3))
KINDS = EASY + HARD
"""How many transformations lie between the anchor and the positive, and the anchor and the weak positive."""
VERSIONS = 6
SHIFT_DRIFT, TURN_DRIFT, SIZE_DRIFT = 0.3, 0.025, 0.015
"""In patch pixels, radians and log size. After an edit, SIFT finds a keypoint near, not at, where it was tracked to."""


class Batch(NamedTuple):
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


def edit_history(pixels: Pixels, frame: Frames, sampling: Sampling, random: Generator) -> Patches:
    patches = [frame_patches(pixels, frame, sampling)]
    for transform in draw_transformations(VERSIONS - 1, random):
        pixels, homography = transform(pixels, random)
        frame = np.asarray(track(frame, homography) @ _drift(random))
        patches.append(frame_patches(pixels, frame, sampling))
    return np.concatenate(patches)


def track(frame: Frames, homography: Matrix) -> Frames:
    """Where one frame lands. It stays square, as a detector's would, so shear and perspective show in the patch."""
    moved = homography @ np.vstack([frame[0], (0, 0, 1)])
    centre = moved[:2, 2] / moved[2, 2]
    (a, b), (c, d) = (moved[:2, :2] - np.outer(centre, moved[2, :2])) / moved[2, 2]
    hand = np.sign(a * d - b * c)
    cos, sin = (a + hand * d) / 2, (c - hand * b) / 2
    return np.array([[[cos, -hand * sin, centre[0]], [sin, hand * cos, centre[1]]]], np.float32)


def _drift(random: Generator) -> Matrix:
    x, y, turn, size = random.normal(0, (SHIFT_DRIFT, SHIFT_DRIFT, TURN_DRIFT, SIZE_DRIFT))
    return np.array([[1 + size, -turn, x], [turn, 1 + size, y], [0, 0, 1]])


class Batches(Dataset[Batch]):
    """Batch `step` follows from the seed and the step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, photos: Sequence[Path], quadruplets: int, sampling: Sampling, seed: Sequence[int]) -> None:
        self.photos, self.sampling, self.seed = photos, sampling, seed
        self.histories = quadruplets // len(KINDS)

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([*self.seed, step])
        chosen = np.resize(random.permutation(len(self.photos)), self.histories)
        windows = (random_window(self.photos[photo], self.sampling, random) for photo in chosen.tolist())
        patches = [edit_history(*window, self.sampling, random) for window in windows]
        return Batch(torch.from_numpy(np.stack(patches)), torch.from_numpy(chosen))


def shard(photos: Sequence[Path], rank: int, workers: int) -> Sequence[Path]:
    """A worker's own photos. Negatives need two, so workers share the photos of a set too small for that."""
    return photos[rank::workers] if len(photos) >= 2 * workers else photos


def embed(network: nn.Module, batch: Batch, device: torch.device) -> Tensor:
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
