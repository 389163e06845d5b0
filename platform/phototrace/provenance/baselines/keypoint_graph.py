"""The paper's keypoint baseline, for any detector: count the matches that fit one homography, then Kruskal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from phototrace.images import Photo, Pixels
from phototrace.parallel import map_threads
from phototrace.provenance.baselines.patch_graph import kruskal
from phototrace.provenance.baselines.patches import Points
from phototrace.provenance.descriptors import note_descriptors
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

KEYPOINTS = 2000
RATIO = 0.75
TOLERANCE_PIXELS = 3.0
MIN_MATCHES = 8
"""Any four matches fit a homography, and chance adds one or two."""


@dataclass(frozen=True)
class LocalFeatures:
    points: Points
    descriptors: NDArray
    """A row for each point: floats, or for a binary descriptor its bits packed in bytes."""


def link_by_keypoints(
    photos: Sequence[Photo],
    describe: Callable[[Pixels], LocalFeatures],
    options: Options,
    tolerance: float = TOLERANCE_PIXELS,
) -> list[Link]:
    found = map_threads(lambda photo: describe(photo.pixels), photos, "Finding keypoints", options.progress)
    note_descriptors([keypoints.descriptors for keypoints in found])
    return link_by_matches(found, partial(consistent_matches, tolerance=tolerance), options)


def link_by_matches[T](described: Sequence[T], count: Callable[[T, T], int], options: Options) -> list[Link]:
    """Images with too few matches to any other stay unlinked."""
    pairs = list(combinations(range(len(described)), 2))
    counts = map_threads(
        lambda pair: count(described[pair[0]], described[pair[1]]), pairs, "Comparing images", options.progress
    )
    weights = {pair: -float(count) for pair, count in zip(pairs, counts, strict=True) if count >= MIN_MATCHES}
    return kruskal(weights, lambda weight: min(1.0, -weight / KEYPOINTS))


def detect(pixels: Pixels, detector: cv2.Feature2D) -> LocalFeatures:
    found, descriptors = detector.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    if descriptors is None:
        return LocalFeatures(np.empty((0, 2), np.float32), np.empty((0, detector.descriptorSize()), np.uint8))
    return LocalFeatures(cv2.KeyPoint_convert(found), descriptors)


def consistent_matches(first: LocalFeatures, second: LocalFeatures, tolerance: float) -> int:
    if min(len(first.points), len(second.points)) < MIN_MATCHES:
        return 0
    rows, columns = _distinct_matches(first.descriptors, second.descriptors)
    if len(rows) < MIN_MATCHES:
        return 0
    _, fits = cv2.findHomography(first.points[rows], second.points[columns], cv2.RANSAC, tolerance)
    return 0 if fits is None else int(fits.sum())


def _distinct_matches(first: NDArray, second: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Lowe's ratio test by one matrix product. A point is matched once: many matches to one would all fit."""
    binary = first.dtype == np.uint8
    if binary:  # Between bits, squared L2 distance is Hamming distance.
        first, second = (np.unpackbits(packed, axis=1).astype(np.float32) for packed in (first, second))
    closeness = first @ second.T
    closeness -= (second**2).sum(axis=1) / 2
    every, nearest = np.arange(len(first)), closeness.argmax(axis=1)
    lengths = (first**2).sum(axis=1)
    best = lengths - 2 * closeness[every, nearest]
    closeness[every, nearest] = -np.inf
    runner_up = lengths - 2 * closeness.max(axis=1)
    rows = np.flatnonzero(best < (RATIO if binary else RATIO**2) * runner_up)
    rows = rows[np.argsort(best[rows], kind="stable")]
    columns, once = np.unique(nearest[rows], return_index=True)
    return rows[once], columns
