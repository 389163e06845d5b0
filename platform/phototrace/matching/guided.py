"""Growing a few hits into a transformation.

The hits say roughly where each keypoint should land, so matches need not pass a ratio test, and a small piece is not
outvoted by a caption. The fit is affine: a homography through a small piece goes wild away from it.
"""

import cv2
import numpy as np

from phototrace.matching.keypoints import Keypoints, PointMatch, similarities

MIN_COSINE = 0.72
MIN_INLIERS = 3
MIN_INLIERS_FOR_SHEAR = 7
MOST_SEEDS = 8
INLIER_PIXELS = 2.5


def grow_match(ours: Keypoints, theirs: Keypoints, seeds: np.ndarray) -> PointMatch | None:
    """From their view to ours. `seeds` marks those of our keypoints that hit."""
    scores = similarities(ours, theirs)
    best = scores.argmax(1)
    cosines = scores[np.arange(len(ours)), best]
    kept = np.flatnonzero(seeds | (cosines > MIN_COSINE))
    kept = kept[np.argsort(-cosines[kept], kind="stable")]
    a, b = ours[kept], theirs[best[kept]]
    mirrored = np.einsum("ij,ij->i", a.odd, b.odd) < 0
    agree = _agreement(a, b, mirrored, np.flatnonzero(seeds[kept])[:MOST_SEEDS])
    chosen = np.flatnonzero(agree[agree.sum(1).argmax()])
    for places in (a.points, b.points):  # One place may carry several keypoints, and is one witness.
        chosen = chosen[np.sort(np.unique(places[chosen].view(np.complex64), return_index=True)[1])]
    if len(chosen) < MIN_INLIERS:
        return None
    return _fit(b.points[chosen], a.points[chosen], bool(mirrored[chosen[0]]))


def _agreement(a: Keypoints, b: Keypoints, mirrored: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(seeds, matches): whether the seed's turn, scale and shift predict the match."""
    here, there = a.points @ (1, 1j), b.points @ (1, 1j)
    there, turns = np.where(mirrored, -there.conj(), there), a.frames / np.where(mirrored, -b.frames.conj(), b.frames)
    steps = here - here[seeds, None]
    placed = np.abs(steps - turns[seeds, None] * (there - there[seeds, None])) < 0.28 * np.abs(steps) + INLIER_PIXELS
    return placed & (np.abs(turns / turns[seeds, None] - 1) < 0.45) & (mirrored == mirrored[seeds, None])


def _fit(theirs: np.ndarray, ours: np.ndarray, mirrored: bool) -> PointMatch | None:
    flip = np.array([-1 if mirrored else 1, 1, 1], np.float32)
    estimate = cv2.estimateAffine2D if len(ours) >= MIN_INLIERS_FOR_SHEAR else cv2.estimateAffinePartial2D
    matrix, fits = estimate(theirs * flip[:2], ours, ransacReprojThreshold=INLIER_PIXELS, maxIters=300)
    if matrix is None or fits.sum() < MIN_INLIERS:
        return None
    inliers = fits.ravel() > 0
    return PointMatch(np.vstack([matrix, (0, 0, 1)]) * flip, theirs[inliers], ours[inliers])
