"""The DeepMatching baseline (Revaud and others, 2016): patches of 4 pixels are joined into ever larger, pliable ones.

A level's maps are [rows, columns, height, width]: for each patch of the first image, how well it fits at each place
of the second. Patches stay 4 pixels apart at every level, while the places thin out by half.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phototrace.images import Photo, Pixels
from phototrace.provenance.baselines.keypoint_graph import link_by_matches
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

SIDE = 128
"""Time and memory grow with its fourth power."""
PATCH = 4
SMOOTHING, SATURATION, FLOOR, SHARPENING = 1.0, 0.2, 0.3, 1.4
"""The paper's nu, sigma, mu and lambda."""
ANGLES = np.arange(8, dtype=np.float32) * np.float32(np.pi / 4)

type Region = tuple[slice, ...]


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    return link_by_matches([describe(one.pixels) for one in photos], lambda a, b: len(match(a, b)), options)


def describe(pixels: Pixels) -> Tensor:
    """[9, height, width]: each pixel's gradient in eight directions, and a constant that mutes flat areas."""
    size = [max(4, round(side * SIDE / max(pixels.shape[:2]) / PATCH)) * PATCH for side in pixels.shape[1::-1]]
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    down, across = np.gradient(_smooth(grey.astype(np.float32)))
    oriented = _smooth(np.maximum(across[..., None] * np.cos(ANGLES) + down[..., None] * np.sin(ANGLES), 0))
    capped = torch.from_numpy(_smooth(np.tanh(oriented * np.float32(SATURATION / 2))))
    return functional.normalize(functional.pad(capped, (0, 1), value=FLOOR).permute(2, 0, 1), dim=0)


def _smooth(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), SMOOTHING)


@torch.inference_mode()
def match(first: Tensor, second: Tensor) -> Tensor:
    """[n, 4]: x and y in the first and in the second, where each is the other's best."""
    patches = first.unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).permute(1, 2, 0, 3, 4)
    fits = functional.conv2d(functional.pad(second, (2, 1, 2, 1)), patches.flatten(0, 1) / PATCH**2)
    scores = _path_scores(_sharpened(fits).unflatten(0, patches.shape[:2]), 1).flatten(0, 1)
    best, place = scores.flatten(1).max(dim=1)
    y, x = place // second.shape[2], place % second.shape[2]
    best_there = functional.max_pool2d(scores.amax(dim=0)[None], PATCH)[0, y // PATCH, x // PATCH]
    row, column = torch.unravel_index(torch.arange(len(best)), patches.shape[:2])
    return torch.stack([column * PATCH + 2, row * PATCH + 2, x, y], dim=1)[best >= best_there]


def _path_scores(maps: Tensor, reach: int) -> Tensor:
    """For each patch and place, the highest sum of fits on a way down to it from the top level.

    `reach` is how many patches apart a parent's children lie.
    """
    if min(maps.shape[:2]) <= reach:
        return maps
    pooled, chosen = functional.max_pool2d(maps, 3, 2, 1, return_indices=True)
    padded = functional.pad(pooled, (1, 1, 1, 1))
    parents = sum(padded[child] for child in _children(pooled, reach)) / 4
    above = _path_scores(_sharpened(parents), 2 * reach)
    padded.fill_(-torch.inf)
    for child in _children(pooled, reach):
        padded[child] = torch.maximum(padded[child], above)
    inherited = torch.full_like(maps, -torch.inf).flatten(2)
    inherited.scatter_reduce_(2, chosen.flatten(2), padded[..., 1:-1, 1:-1].flatten(2), "amax")
    return inherited.view_as(maps).add_(maps)


def _sharpened(fits: Tensor) -> Tensor:
    """In place, and in a fraction of the time that `pow` takes."""
    return fits.clamp_(min=1e-6).log_().mul_(SHARPENING).exp_()


def _children(pooled: Tensor, reach: int) -> Iterator[Region]:
    """Where the parents' four quarters lie in the pooled maps, once those are padded by one."""
    rows, columns, height, width = pooled.shape
    for down, across in product((0, 1), repeat=2):
        starts = down * reach, across * reach, 2 * down, 2 * across
        sizes = rows - reach, columns - reach, height, width
        yield tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))
