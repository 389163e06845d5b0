"""Finer questions about two images: is one only a near-copy, or drawn anew, and is either a collage or framed?"""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from phototrace.images import Box
from phototrace.matching.blocks import confirm
from phototrace.matching.geometry import Homography, inverse, is_plausible, project, resizing, zoom_of
from phototrace.matching.keypoints import PointMatch, match
from phototrace.matching.overlap import Overlap
from phototrace.matching.panels import find_panels
from phototrace.matching.verify import Verification, classify, verify, verify_whole
from phototrace.matching.verify_dense import BLOCKS
from phototrace.retrieval.sketch import Sketch

MOST_TRIMMED = 0.08
"""Of a side, at any corner."""
MOST_RESIDUAL = 14
"""In grey levels, over any small window, once tone is matched."""
PLAINLY_THE_SAME = 0.85
MOSTLY_COVERED = 0.8
SHARED_PANEL = 0.25
FEWEST_AGREEING = 100
INNER = (0.14, 0.86)
"""Blocks are compared a margin beyond these shares of the sides, and so over the whole picture."""


def is_near_copy(ours: Sketch, theirs: Sketch) -> bool:
    """The same picture but for size, compression, tone and a slight trim. Nothing in it was added or changed."""
    points = np.arange(len(ours.table))
    verdict = verify(ours, theirs, points, np.ones(len(points), bool)) if len(points) else None
    verdict = verdict or verify_whole(ours, theirs)
    if verdict is None or verdict.kind != "version" or not _same_frame(ours, theirs, verdict.overlap):
        return False
    inside = cv2.erode(verdict.overlap.covered.view(np.uint8), np.ones((9, 9), np.uint8), borderValue=0).view(bool)
    a, b = (cv2.GaussianBlur(np.float32(one), (0, 0), 2) for one in (verdict.overlap.ours, verdict.overlap.theirs))
    if not inside.any():
        return False
    tone = np.polynomial.Polynomial.fit(b[inside][::16], a[inside][::16], 2, full=True)[0]
    return bool(cv2.blur(np.abs(a - tone(b)) * inside, (7, 7)).max() < MOST_RESIDUAL)


def verify_redrawn(ours: Sketch, theirs: Sketch) -> Verification | None:
    """Where too few keypoints survive to be looked up, small blocks of texture may still line up."""
    stretch, inner = resizing(theirs.size, ours.size), np.outer(INNER, ours.size)
    guesses = match(theirs.keypoints, ours.keypoints, 3), PointMatch(stretch, project(inverse(stretch), inner), inner)
    for guess in filter(None, guesses):
        found = is_plausible(guess.homography, theirs.size, ours.size) and confirm(theirs.view, ours.view, guess)
        if not found or found.inliers < BLOCKS[0]:
            continue
        overlap = Overlap.of(ours.view, theirs.view, found.homography)
        verdict = classify(ours, theirs, found) if len(ours.table) else None
        verdict = verdict or Verification("version", 0, overlap, overlap.covered)
        if (verdict := by_panels(verdict, ours, theirs)).related:
            return verdict
    return None


def _same_frame(ours: Sketch, theirs: Sketch, overlap: Overlap) -> bool:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    laid = project(inverse(overlap.from_ours) @ overlap.from_theirs, corners * theirs.size) / ours.size
    return bool(np.abs(laid - corners).max() <= MOST_TRIMMED)


def by_panels(verdict: Verification, ours: Sketch, theirs: Sketch) -> Verification:
    """A collage is only a `part` of a photo in it, and two posts that share no photo share only a `graphic`."""
    overlap = verdict.overlap
    if not verdict.related:
        return verdict
    for sketch, to_frame in ((ours, overlap.from_ours), (theirs, overlap.from_theirs)):
        area = sketch.view.size * zoom_of(to_frame, sketch.size) ** 2
        if overlap.agreeing_share > PLAINLY_THE_SAME and np.count_nonzero(overlap.covered) > MOSTLY_COVERED * area:
            continue
        masks = [_mask(box, to_frame, overlap) for box in _panels(sketch.view.tobytes(), sketch.view.shape)]
        agreeing = np.array([np.count_nonzero(verdict.shared & mask) for mask in masks])
        if masks and agreeing.max() < FEWEST_AGREEING:
            return replace(verdict, kind="graphic")
        detailed = np.array([np.count_nonzero(overlap.detailed & mask) for mask in masks])
        if (agreeing < np.maximum(SHARED_PANEL * detailed, FEWEST_AGREEING)).any():
            verdict = replace(verdict, kind="part")
    return verdict


@lru_cache(256)
def _panels(view: bytes, shape: tuple[int, int]) -> list[Box]:
    return find_panels(np.frombuffer(view, np.uint8).reshape(shape))


def _mask(box: Box, to_frame: Homography, overlap: Overlap) -> np.ndarray:
    """Without its rim, where a template's own edge agrees whatever photo it holds."""
    left, top, right, bottom = box.corners
    outline = project(to_frame, np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float))
    mask = cv2.fillConvexPoly(np.zeros(overlap.covered.shape, np.uint8), np.rint(outline).astype(np.int32), 1)
    return cv2.erode(mask, np.ones((19, 19), np.uint8)).view(bool)
