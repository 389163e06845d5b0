"""DenseCap's mean average precision, which asks for the right box and the right words at once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from nltk.stem.porter import PorterStemmer
from nltk.translate.meteor_score import meteor_score
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from phototrace.captioning.genome.captions import words_of
from phototrace.captioning.genome.layout import Corners, TrueRegion

MERGE_OVERLAP = 0.7
MIN_OVERLAPS = (0.3, 0.4, 0.5, 0.6, 0.7)
MIN_METEORS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25)
RECALL_STEPS = 100
ROUNDING = 1e-9
"""Short captions score exactly on a threshold, where the last bit of a float must not decide."""


class Found(NamedTuple):
    corners: Corners
    caption: str
    confidence: float


class CaptionScores(BaseModel, frozen=True):
    mean_ap: float
    localisation_ap: float
    """The same, whatever the captions say."""
    ap: list[list[float]]
    """A row for each of MIN_OVERLAPS, with a column for each of MIN_METEORS."""


class _NoSynonyms:
    def synsets(self, word: str) -> list:
        return []


class _Stemmer:
    stem = staticmethod(lru_cache(maxsize=1 << 16)(PorterStemmer().stem))


def meteor(caption: str, references: Sequence[str]) -> float:
    """Against the closest reference, with the exact and stem stages only, so that it needs no WordNet."""
    return meteor_score(map(words_of, references), words_of(caption), stemmer=_Stemmer(), wordnet=_NoSynonyms())


def overlaps(first: ArrayLike, second: ArrayLike) -> NDArray:
    """Intersection over union: [first, second]."""
    a, b = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    start, end = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    shared = _area(start, end)
    return shared / (_area(a[..., :2], a[..., 2:]) + _area(b[..., :2], b[..., 2:]) - shared)


def _area(start: NDArray, end: NDArray) -> NDArray:
    return (end - start).clip(0).prod(-1)


def merge_regions(regions: Sequence[TrueRegion]) -> tuple[list[NDArray], list[list[str]]]:
    """The box with the most close neighbours takes them in, until none is left. Gives mean boxes and their captions."""
    corners = np.array([region.corners for region in regions], float)
    close = overlaps(corners, corners) >= MERGE_OVERLAP - ROUNDING
    boxes, captions = [], []
    while close.any():
        group = np.flatnonzero(close[close.sum(axis=1).argmax()])
        boxes.append(corners[group].mean(axis=0))
        captions.append([regions[n].caption for n in group.tolist()])
        close[group] = close[:, group] = False
    return boxes, captions


class Tally:
    """Takes an image at a time, and keeps three numbers for each detection."""

    def __init__(self) -> None:
        self.true_boxes = 0
        self._rows = [np.empty((0, 3))]

    def add(self, found: Sequence[Found], regions: Sequence[TrueRegion]) -> None:
        """A detection reaches the true box that it overlaps most. The first to reach it uses it up, hit or not."""
        boxes, captions = merge_regions(regions)
        found = sorted(found, key=lambda one: -one.confidence)
        rows, used = np.zeros((len(found), 3)), set()
        for row, one, shares in zip(rows, found, overlaps([one.corners for one in found], boxes), strict=True):
            row[0] = one.confidence
            if shares.any() and (best := int(shares.argmax())) not in used:
                used.add(best)
                row[1:] = shares[best], meteor(one.caption, captions[best])
        self.true_boxes += len(boxes)
        self._rows.append(rows)

    def scores(self) -> CaptionScores:
        rows = np.concatenate(self._rows)
        _, overlap, language = rows[np.argsort(-rows[:, 0], kind="stable")].T
        placed = [overlap >= least - ROUNDING for least in MIN_OVERLAPS]
        worded = [language > least + ROUNDING for least in MIN_METEORS]
        ap = [[average_precision(box & words, self.true_boxes) for words in worded] for box in placed]
        localisation = np.mean([average_precision(box, self.true_boxes) for box in placed])
        return CaptionScores(mean_ap=float(np.mean(ap)), localisation_ap=float(localisation), ap=ap)


def average_precision(hits: NDArray, true_boxes: int) -> float:
    """The mean, over recalls of 0, 0.01 ... 1, of the best precision at that recall or above."""
    right = np.cumsum(hits)
    precision = np.append(right / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(RECALL_STEPS * right, np.arange(RECALL_STEPS + 1) * true_boxes)].mean())
