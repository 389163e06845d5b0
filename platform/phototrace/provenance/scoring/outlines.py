"""Each separate change between two aligned pictures, as a mask and as a polygon."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from phototrace.images import Outline
from phototrace.matching.geometry import inverse, project
from phototrace.matching.pyramid import Pyramid
from phototrace.provenance.comparing.compare import Comparison

FAINT = 2.2
"""A change fades out where the new content happens to look like the old, and is followed down to this surprise."""
GAP = 0.12
"""Gaps up to this share of a change's width are taken to be part of it."""
MOST_REGIONS = 24
ENLARGED = 3


def changed_regions(comparison: Comparison) -> list[np.ndarray]:
    """Masks on the target's thumbnail, largest first."""
    changed = comparison.changed
    if not changed.any():
        return []
    reach = max(1, round(GAP * math.sqrt(cv2.countNonZero(changed))))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    faint = (cv2.blur(comparison.surprise.astype(np.float32), (3, 3)) > FAINT).view(np.uint8)
    near = cv2.dilate(changed, disc, iterations=reach // 4) if reach >= 4 else changed
    joined = cv2.morphologyEx(changed | (faint & near), cv2.MORPH_CLOSE, disc)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    order = sorted(range(1, count), key=lambda label: -stats[label, cv2.CC_STAT_AREA])
    masks = [(labels == label).view(np.uint8) for label in order]
    return [mask for mask in masks if (mask & changed).any()][:MOST_REGIONS]


def outlines_of(mask: np.ndarray, pyramid: Pyramid, shared: np.ndarray) -> Iterator[Outline]:
    """In the full-size image. A polygon has no holes, so a change round something `shared` is cut in two."""
    for part in _without_islands(mask, shared):
        large = cv2.resize(part * np.uint8(255), None, fx=ENLARGED, fy=ENLARGED) > 127
        for contour in cv2.findContours(large.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            corners = (cv2.approxPolyDP(contour, ENLARGED / 2, True)[:, 0] + 0.5) / ENLARGED - 0.5
            points = project(pyramid.to_original @ inverse(pyramid.thumb.matrix), corners)
            if len(points) > 2:
                inside = np.clip(np.rint(points), 0, (pyramid.photo.width - 1, pyramid.photo.height - 1))
                yield tuple(map(tuple, inside.astype(int).tolist()))


def _without_islands(mask: np.ndarray, shared: np.ndarray) -> list[np.ndarray]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    islands = (cv2.drawContours(np.zeros_like(mask), contours, -1, 1, cv2.FILLED) > mask).view(np.uint8) & shared
    if cv2.countNonZero(islands) <= 0.15 * cv2.countNonZero(mask):
        return [mask]
    is_left = np.arange(mask.shape[1]) <= np.median(np.nonzero(islands)[1])
    return [mask * is_left, mask * ~is_left]
