"""Keypoints as sortable binary codes. Alike keypoints share a prefix, so a B-tree finds them by range."""

import math
from dataclasses import dataclass

import numpy as np

from phototrace.retrieval.projection import AXES, LEVELS, SearchModel
from phototrace.retrieval.sketch import PLACE_STEPS, frames_of, levels_of

CODE_BITS = AXES - 1
POSTED = 264
"""How many of an image's keypoints go into the index."""
PREFIX_BITS = (16, 34)
DOUBTFUL_BITS = 8
SHARPNESS = 0.95
MOST_DIFFERING = 0.27
"""The share of the bits after the prefix that may differ."""

_BIT_VALUES = 1 << np.arange(CODE_BITS)[::-1]
_SUBSETS = (np.arange(1 << DOUBTFUL_BITS)[:, None] >> np.arange(DOUBTFUL_BITS)) & 1


@dataclass(frozen=True)
class Probes:
    """Asks for the postings that share a code's first `prefix` bits and differ in at most `differing` others."""

    codes: np.ndarray
    prefix: int

    @property
    def differing(self) -> int:
        return round(MOST_DIFFERING * (CODE_BITS - self.prefix))


@dataclass(frozen=True)
class Poses:
    """Where posted keypoints lie, coarsely. Places and frames are complex."""

    places: np.ndarray
    frames: np.ndarray
    left_handed: np.ndarray


def postings(table: np.ndarray, model: SearchModel) -> tuple[np.ndarray, np.ndarray]:
    """The code of each posted keypoint, and its pose in 32 bits."""
    table = table[:POSTED]
    codes, left_handed = _codes(levels_of(table), model)
    x, y, size, angle = (table[name].astype(np.int64) for name in ("x", "y", "size", "angle"))
    # Places wrap round every 1,024 pixels, which only a panorama's view exceeds.
    x, y = ((place // (2 * PLACE_STEPS)) % 512 for place in (x, y))
    poses = x << 23 | y << 14 | (size >> 1) << 8 | (angle >> 1) << 1 | left_handed
    return codes, poses.astype(np.uint32).view(np.int32)


def read_poses(packed: np.ndarray) -> Poses:
    places = 2 * ((packed >> 23 & 511) + 1j * (packed >> 14 & 511))
    return Poses(places, frames_of((packed >> 8 & 63) * 2 + 0.5, (packed >> 1 & 127) * 2 + 0.5), packed & 1 == 1)


def prefix_bits(images: int) -> int:
    """Prefixes lengthen as a collection grows, so that a probe meets about as many postings at any size."""
    return int(np.clip(round(math.log2(max(images, 1) * POSTED)), *PREFIX_BITS))


class Guesses:
    """The `most` likeliest codes that these keypoints have in another version of their image."""

    def __init__(self, table: np.ndarray, model: SearchModel, prefix: int, most: int) -> None:
        levels = levels_of(table)
        codes, left_handed = _codes(levels, model)
        self._costs = SHARPNESS * np.abs(model.values(levels)) / model.noise  # The log odds against each sign changing.
        mirror = _BIT_VALUES @ model.odd[:CODE_BITS]
        costs, flips = self._costs[:, [*range(prefix), CODE_BITS]], np.append(_BIT_VALUES[:prefix], mirror)
        doubtful = np.argsort(costs, axis=1)[:, :DOUBTFUL_BITS]
        surprise = (
            np.take_along_axis(costs, doubtful, 1) @ np.float32(_SUBSETS.T) + np.log1p(np.exp(-costs)).sum(1)[:, None]
        )
        surprise += np.log(np.arange(len(table)) + len(table) / 8)[:, None]  # Strong keypoints are likelier posted.
        likeliest = np.argpartition(surprise, min(most, surprise.size) - 1, axis=None)[:most]
        self.points, subsets = np.divmod(likeliest, len(_SUBSETS))
        flipped, doubtful, codes = _SUBSETS[subsets], doubtful[self.points], codes[self.points]
        other_hand = ((doubtful == prefix) & flipped).any(1)
        self.left_handed = left_handed[self.points] ^ other_hand
        self.probes = Probes(codes ^ np.bitwise_xor.reduce(flips[doubtful] * flipped, axis=1), prefix)
        self._expected = codes ^ (mirror * other_hand)

    def evidence(self, guesses: np.ndarray, found: np.ndarray) -> np.ndarray:
        """For each code found, the log of how much likelier it is for the same keypoint than for any other."""
        costs = self._costs[:, :CODE_BITS]
        at_best, points = (math.log(2) - np.log1p(np.exp(-costs))).sum(1), self.points[guesses]
        changed = np.unpackbits((found ^ self._expected[guesses]).astype(">u8")[:, None].view(np.uint8), axis=1)
        changed = changed[:, -CODE_BITS:]
        return at_best[points] - np.einsum("ij,ij->i", costs[points], changed)


def _codes(levels: np.ndarray, model: SearchModel) -> tuple[np.ndarray, np.ndarray]:
    """Left-handed keypoints are mirrored first, so a mirror image has the same codes."""
    signs = levels >= LEVELS // 2
    left_handed = ~signs[:, CODE_BITS]
    return (signs ^ (left_handed[:, None] & model.odd))[:, :CODE_BITS] @ _BIT_VALUES, left_handed
