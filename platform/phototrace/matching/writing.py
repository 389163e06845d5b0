"""Which of one image's writing another also has. Writing is any hard mark on an even ground: text or icons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.images import Box, Outline, Photo
from phototrace.matching.geometry import Homography, Size, inverse, project, resizing, size_of, zoom_of
from phototrace.matching.panels import find_ink

WORKING_PIXELS = 250_000
WINDOW = (13, 13)
CLEARANCE = 8
AGREEING = 0.75
FEWEST_MARKS = 120
SMALLEST_CHANGE = 70


@dataclass(frozen=True)
class Writing:
    """An image's writing, measured against another image."""

    amount: int = 0
    shared: int = 0
    changes: tuple[Outline, ...] = ()
    """Where the other image reaches but shows something else."""
    is_cut: bool = False
    """Whether the other image's edge runs through it."""

    @property
    def own_share(self) -> float:
        own = self.amount - self.shared
        return own / self.amount if own > FEWEST_MARKS else 0.0

    @property
    def shared_share(self) -> float:
        return self.shared / self.amount if self.shared > FEWEST_MARKS else 0.0


def compare_writing(photo: Photo, panels: Sequence[Box], other: Photo, from_other: Homography) -> Writing:
    """Outside the panels. `from_other` is in the two images' full-size pixels."""
    zoom = zoom_of(from_other, (other.width, other.height))
    factor = min(1 / photo.scale, math.sqrt(WORKING_PIXELS / photo.width / photo.height))
    ours, to_ours = _grey(photo, factor)
    theirs, to_theirs = _grey(other, min(1 / other.scale, factor * zoom))
    ink = _without_rules(find_ink(ours))
    for panel in panels:
        corners = project(to_ours, np.reshape(panel.corners, (2, 2)).astype(float))
        left, top, right, bottom = (corners + np.array([[-CLEARANCE], [CLEARANCE]])).clip(0).astype(int).ravel()
        ink[top:bottom, left:right] = False
    matrix = to_ours @ from_other @ inverse(to_theirs)
    reached = cv2.warpPerspective(np.ones_like(theirs), matrix, size_of(ours), flags=cv2.INTER_NEAREST).view(bool)
    theirs = cv2.warpPerspective(theirs, matrix, size_of(ours), borderMode=cv2.BORDER_REPLICATE)
    softness = min(3.0, max(1.0, factor * zoom * other.scale))
    agrees = reached & (_agreement(ours, theirs, softness) > AGREEING)
    well_inside = cv2.erode(reached.view(np.uint8), np.ones((2 * CLEARANCE, 2 * CLEARANCE))).view(bool)
    changes = _outlines(ink & well_inside & ~agrees, inverse(to_ours))
    edge = cv2.morphologyEx(reached.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2))).view(bool)
    return Writing(int(ink.sum()), int((ink & agrees).sum()), changes, bool((ink & edge).sum() > FEWEST_MARKS / 3))


def _without_rules(ink: np.ndarray) -> np.ndarray:
    """Long, thin lines are alike on every page. A line of text is long too, but thicker."""
    mask = ink.view(np.uint8)
    for length, thickness in (((41, 1), (41, 8)), ((1, 41), (8, 41))):
        long, thick = (cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones(size, np.uint8)) for size in (length, thickness))
        ink = ink & ~(long > thick)
    return ink


def _grey(photo: Photo, factor: float) -> tuple[np.ndarray, Homography]:
    size: Size = max(8, round(photo.width * factor)), max(8, round(photo.height * factor))
    grey = cv2.resize(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    return grey, resizing((photo.width, photo.height), size)


def _agreement(ours: np.ndarray, theirs: np.ndarray, softness: float) -> np.ndarray:
    """Local correlation, at the best of a few small shifts: the alignment was measured far away, on the photo."""
    a, b = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), softness) for image in (ours, theirs))
    (mean_a, spread_a), (mean_b, spread_b) = _moments(a), _moments(b)
    best = np.zeros_like(a)
    for shift in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)):
        moved, mean, spread = (np.roll(one, shift, (0, 1)) for one in (b, mean_b, spread_b))
        np.maximum(best, (cv2.blur(a * moved, WINDOW) - mean_a * mean) / (spread_a * spread), out=best)
    return best


def _moments(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = cv2.blur(image, WINDOW)
    return mean, np.sqrt(np.maximum(cv2.blur(image * image, WINDOW) - mean * mean, 4))


def _outlines(mask: np.ndarray, to_full_size: Homography) -> tuple[Outline, ...]:
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(mask.view(np.uint8), np.ones((7, 17))))
    sizes = np.bincount(labels[mask], minlength=count)
    kept = boxes[(sizes > SMALLEST_CHANGE) & (boxes[:, 3] > 12), :4]  # Anything thinner is a rule, a pixel astray.
    rectangles = np.array([((x, y), (x + w, y), (x + w, y + h), (x, y + h)) for x, y, w, h in kept], float)
    return tuple(tuple(map(tuple, one)) for one in project(to_full_size, rectangles).round().astype(int).tolist())
