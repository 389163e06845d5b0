"""Deciding what two pictures whose keypoints match really share. Graphs and search both ask here."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from phototrace.matching.geometry import (
    Homography,
    Size,
    inverse,
    is_plausible,
    project,
    resizing,
    same_framing,
    size_of,
    zoom_of,
)
from phototrace.matching.graphics import cues_of, shipped_judge
from phototrace.matching.guided import MIN_INLIERS, grow_match
from phototrace.matching.keypoints import PointMatch, Viewed
from phototrace.matching.layout import layout_correlations, layout_of
from phototrace.matching.overlap import Overlap, sample
from phototrace.matching.parallax import widen

MARGIN = 0.12
"""Keypoints are matched within this share of the view's side around the shortlist's hits."""
VERSION_SHARE = 0.45
VERSION_SPREAD = 0.6
PLAIN_VERSION_SHARE = 0.65
MIN_PART_PIXELS = 400
SURE_INLIERS = 9
"""With fewer, more is asked of the pixels, and a small match is reported but not searched from."""
WHOLE_CORRELATION = 0.7
PARALLAX_SHARE = 0.2
ODDS_A_MISSING_INLIER = 0.7
"""A part with few inliers needs better than even odds of being a photograph and not a graphic. A logarithm."""


@dataclass(frozen=True, eq=False)
class Verification:
    """A `version` shows the same photo and a `part` shares some of it. A `graphic`, such as a caption or a logo,
    is shared by strangers, and a `look-alike` is another shot of the scene."""

    kind: Literal["version", "part", "graphic", "look-alike"]
    inliers: int
    overlap: Overlap
    shared: np.ndarray
    """Where the two agree, in the overlap's frame."""

    @property
    def related(self) -> bool:
        return self.kind in ("version", "part")

    @property
    def sure(self) -> bool:
        return self.inliers >= SURE_INLIERS or int(np.count_nonzero(self.shared)) >= 6 * MIN_PART_PIXELS

    @property
    def strength(self) -> float:
        if self.kind == "version":
            return 0.75 + 0.24 * self.overlap.agreeing_share
        return 0.4 + 0.3 * self.inliers / (self.inliers + 10)

    def holds_ours(self, points: np.ndarray) -> np.ndarray:
        return sample(self.shared, self.overlap.from_ours, points)

    @property
    def homography(self) -> Homography:
        """From their view to ours."""
        return inverse(self.overlap.from_ours) @ self.overlap.from_theirs

    def changed_in_ours(self, size: Size) -> np.ndarray:
        """A mask over our view."""
        return self._changed(self.overlap.from_ours, size)

    def changed_in_theirs(self, size: Size) -> np.ndarray:
        return self._changed(self.overlap.from_theirs, size)

    def _changed(self, to_frame: Homography, size: Size) -> np.ndarray:
        """Areas where the two show different things, and none where they agree."""
        differing, agreeing = self.overlap.detailed & ~self.overlap.agreeing, self.overlap.agreeing
        changed = cv2.blur(differing - 2 * agreeing.astype(np.float32), (19, 19)) > 0.6
        return cv2.warpPerspective(changed.view(np.uint8), to_frame, size, flags=cv2.WARP_INVERSE_MAP)

    def holds_theirs(self, points: np.ndarray) -> np.ndarray:
        return sample(self.shared, self.overlap.from_theirs, points)

    def their_outline(self) -> np.ndarray:
        """Points round what is shared, in their view."""
        return project(inverse(self.overlap.from_theirs), _outline(self.shared))


def verify(ours: Viewed, theirs: Viewed, around: np.ndarray, usable: np.ndarray) -> Verification | None:
    """Match our `usable` keypoints near those `around`, then compare the pixels. None if nothing is shared."""
    points, margin = ours.keypoints.points, MARGIN * max(size_of(ours.view))
    near = ((points > points[around].min(0) - margin) & (points < points[around].max(0) + margin)).all(1)
    chosen = np.flatnonzero(near & usable)
    match = grow_match(ours.keypoints[chosen], theirs.keypoints, np.isin(chosen, around))
    return classify(ours, theirs, match) if match else None


def classify(ours: Viewed, theirs: Viewed, match: PointMatch) -> Verification | None:
    """`match` runs from their view to ours. None if the pixels do not bear it out."""
    if not is_plausible(match.homography, size_of(theirs.view), size_of(ours.view)):
        return None
    match, parallax = widen(ours, theirs, match)
    overlap = Overlap.of(ours.view, theirs.view, match.homography)
    region = overlap.region(match.target_points)
    held = int(sample(region, overlap.from_ours, match.target_points).sum())
    if held < MIN_INLIERS or np.count_nonzero(region) < MIN_PART_PIXELS * max(1, SURE_INLIERS / held):
        return None
    plainly_a_version = overlap.agreeing_share >= PLAIN_VERSION_SHARE and _covered_share(overlap, theirs) > 0.5
    if not plainly_a_version and not _is_photograph(overlap, region, theirs, held):
        return Verification("graphic", held, overlap, region)
    if parallax > PARALLAX_SHARE and not same_framing(match.homography, size_of(theirs.view), size_of(ours.view)):
        return Verification("look-alike", held, overlap, region)
    if overlap.agreeing_share >= VERSION_SHARE or _spread(overlap, region) >= VERSION_SPREAD:
        return Verification("version", held, overlap, overlap.agreeing)
    return Verification("part", held, overlap, region)


def verify_whole(ours: Viewed, theirs: Viewed) -> Verification | None:
    """For a picture too smooth for keypoints, or drawn anew: the two laid edge to edge, plain and mirrored."""
    size = size_of(theirs.view)
    plain, mirror = resizing(size, size_of(ours.view)), np.array([[-1, 0, size[0] - 1], [0, 1, 0], [0, 0, 1]])
    layouts = np.stack([layout_of(theirs.view), layout_of(cv2.flip(theirs.view, 1))])
    correlations = layout_correlations(layout_of(ours.view)[None], layouts)[0]
    if correlations.max() < WHOLE_CORRELATION:
        return None
    overlap = Overlap.of(ours.view, theirs.view, plain @ mirror if correlations.argmax() else plain)
    return Verification("version", 0, overlap, overlap.covered)


def _is_photograph(overlap: Overlap, region: np.ndarray, theirs: Viewed, inliers: int) -> bool:
    odds = shipped_judge().odds_of_photograph(cues_of(overlap, region, size_of(theirs.view)))
    return bool(odds >= ODDS_A_MISSING_INLIER * max(0, SURE_INLIERS - inliers))


def _covered_share(overlap: Overlap, theirs: Viewed) -> float:
    """Of the smaller image."""
    their_area = theirs.view.size * zoom_of(overlap.from_theirs, size_of(theirs.view)) ** 2
    return np.count_nonzero(overlap.covered) / min(overlap.covered.size, their_area)


def _spread(overlap: Overlap, region: np.ndarray) -> float:
    """How much of the overlap lies within the region's outline. A host reaches all round what was pasted on it."""
    return cv2.contourArea(_outline(region)) / np.count_nonzero(overlap.covered)


def _outline(mask: np.ndarray) -> np.ndarray:
    return cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))).reshape(-1, 2).astype(np.float32)
