"""Deciding what two pictures share where keypoints find nothing: a piece cut out of one, or all of it drawn anew."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from phototrace.matching.blocks import confirm
from phototrace.matching.dense import PatchMatches
from phototrace.matching.geometry import Homography, inverse, is_plausible, project, resizing, size_of
from phototrace.matching.keypoints import PointMatch
from phototrace.matching.parallax import has_camera_moved
from phototrace.matching.pyramid import Pyramid
from phototrace.matching.verify import classify

PROPOSALS = 6
BLOCKS = (10, 30)
"""Agreeing blocks at which a piece becomes likely, and at which more add nothing. Strangers give none."""
UNMOVED = (0.04, 0.11, 0.2)
"""Shares of unmoved patches: enough if the colours agree too, enough alone, and past which more add nothing."""
SAME_SURROUNDINGS = 0.13
"""The share of patches that match anywhere. A cut-out brings only itself; a second shot has the surroundings too."""
SAME_COLOURS = 32
"""A distance in 8-bit Lab. Look-alikes, such as two trains at a platform, have the same parts in other colours."""
CONFIDENCES = (0.6, 0.85)
"""Never sure, since a second shot of a flat or distant subject would match as well."""

type Likeness = Literal["redrawn", "piece", "same scene"]


@dataclass(frozen=True)
class DenseMatch:
    homography: Homography
    kind: Likeness
    confidence: float
    points: np.ndarray
    """Where the two agree, in the target's pixels."""


def verify_dense(source: Pyramid, target: Pyramid, ours: np.ndarray, theirs: np.ndarray) -> DenseMatch | None:
    """`ours` and `theirs` are the source's and the target's patch descriptors."""
    matches = PatchMatches.of(ours, theirs)
    if (by_keypoints := source.fine.match(target.fine)) and (
        graphic := _graphic(source, target, by_keypoints)
    ) is not None:
        matches = matches.outside(graphic)
    unmoved, stretch = matches.share(matches.unmoved), resizing(source.size, target.size)
    is_redrawn = unmoved > UNMOVED[1] or (unmoved > UNMOVED[0] and _colour_gap(source, target, matches) < SAME_COLOURS)
    if is_redrawn and is_plausible(stretch, source.size, target.size):
        points = project(resizing(matches.grids[1], target.size), matches.target[matches.unmoved])
        likeness: Likeness = "same scene" if has_camera_moved(source.fine, target.fine) else "redrawn"
        return DenseMatch(stretch, likeness, float(np.interp(unmoved, UNMOVED[::2], CONFIDENCES)), points)
    a, b = source.close, target.close
    found = (confirm(a.image, b.image, one) for one in matches.proposals(size_of(a.image), size_of(b.image), PROPOSALS))
    best = max(filter(None, found), key=lambda one: one.inliers, default=None)
    if best is None or best.inliers < BLOCKS[0]:
        return None
    best = best.moved(inverse(a.matrix), inverse(b.matrix))
    if _graphic(source, target, best) is not None:
        return None
    kind: Likeness = "same scene" if matches.share(slice(None)) > SAME_SURROUNDINGS else "piece"
    return DenseMatch(best.homography, kind, float(np.interp(best.inliers, BLOCKS, CONFIDENCES)), best.target_points)


def _graphic(source: Pyramid, target: Pyramid, match: PointMatch) -> np.ndarray | None:
    """A mask over the target, if what matches is a caption, a logo or a frame, which strangers share."""
    shared = classify(target.fine, source.fine, match.moved(source.fine.matrix, target.fine.matrix))
    return shared.shared if shared and shared.kind == "graphic" else None


def _colour_gap(source: Pyramid, target: Pyramid, matches: PatchMatches) -> float:
    colours = []
    for one, grid, places in zip((source, target), matches.grids, (matches.source, matches.target), strict=True):
        lab = cv2.cvtColor(cv2.resize(one.thumb.image, grid, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
        colours.append(lab[*places.astype(int).T[::-1]].astype(np.float32))
    return float(np.median(np.linalg.norm(colours[0] - colours[1], axis=1)))
