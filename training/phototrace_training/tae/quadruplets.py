"""Batches of quadruplets: an anchor, a positive, a weak positive and a negative.

A keypoint's patch is followed through five transformations. The six versions hold one quadruplet of each of the
paper's four kinds, and other photos' anchors serve as negatives: four quadruplets cost six patches, not sixteen.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from phototrace.images import Pixels
from phototrace.models.embedder import Patches
from phototrace.provenance.patches import Points, cut_patches
from phototrace_training.tae.photos import random_window
from phototrace_training.tae.transformations import draw_transformations

EASY = ((1, 4), (2, 5))
HARD = ((1, 2), (2, 3))
KINDS = EASY + HARD
"""How many transformations lie between the anchor and the positive, and the anchor and the weak positive."""
VERSIONS = 6
DRIFT = 0.25
"""In pixels: a detector finds a keypoint again near, but not at, the place to which it was tracked."""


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


def edit_history(pixels: Pixels, point: Points, random: Generator) -> Patches:
    patches = [cut_patches(pixels, point)]
    for transform in draw_transformations(VERSIONS - 1, random):
        pixels, homography = transform(pixels, random)
        point = cv2.perspectiveTransform(point[None], homography)[0] + random.normal(0, DRIFT, 2).astype(np.float32)
        patches.append(cut_patches(pixels, point))
    return np.concatenate(patches)


class Batches(Dataset[Batch]):
    """Batch `step` follows from the seed and the step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, photos: Sequence[Path], quadruplets: int, seed: Sequence[int]) -> None:
        self.photos, self.histories, self.seed = photos, quadruplets // len(KINDS), seed

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([*self.seed, step])
        chosen = np.resize(random.permutation(len(self.photos)), self.histories)
        patches = [edit_history(*random_window(self.photos[photo], random), random) for photo in chosen]
        return Batch(torch.from_numpy(np.stack(patches)), torch.from_numpy(chosen))


def shard(photos: Sequence[Path], rank: int, workers: int) -> Sequence[Path]:
    """A worker's own photos. Negatives need two, so workers share the photos of a set too small for that."""
    return photos[rank::workers] if len(photos) >= 2 * workers else photos


def form_quadruplets(vectors: Tensor, photos: Tensor, candidates: int = 1) -> Quadruplets:
    """From the embeddings [histories, 6, dimensions] of a batch.

    The negative is the nearest to the anchor of `candidates` anchors from other photos; one makes it a random patch.
    """
    anchors, count = vectors[:, 0], len(vectors)
    rows = torch.arange(count, device=vectors.device)
    others = (rows[:, None] + rows[None, 1:]) % count
    foreign = photos[others] != photos[:, None]
    eligible = foreign & (foreign.cumsum(dim=1) <= candidates)
    nearness = (anchors @ anchors.T).detach().gather(1, others).masked_fill(~eligible, -torch.inf)
    negatives = anchors[others[rows, nearness.argmax(dim=1)]]
    positive, weak = (vectors[:, list(versions)] for versions in zip(*KINDS, strict=True))
    return Quadruplets(anchors[:, None].expand_as(weak), positive, weak, negatives[:, None].expand_as(weak))
