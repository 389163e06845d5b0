"""One changed region, and the ways of looking for its content in another image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.matching import keypoints
from phototrace.matching.geometry import Homography, inverse, is_plausible, project, resizing, size_of, zoom_of
from phototrace.matching.pyramid import KeypointView, Pyramid, grey
from phototrace.provenance.comparing.changes import SMALL
from phototrace.provenance.comparing.compare import Pairing

MIN_PIXELS = 50
MIN_CORRELATION = 0.58
MIN_CLONE_CORRELATION = 0.75
"""Higher, since a photo's own textures repeat."""
CONVINCING_INLIERS = 7
PIECE_PIXELS = 9000
MOST_PIECE_KEYPOINTS = 200
MARGIN = 8


@dataclass(frozen=True)
class ChangedPart:
    """A part of `image` that `neighbour`, a version of the same photo, does not have."""

    image: int
    neighbour: int
    alignment: Homography
    """From the neighbour to the image."""
    mask: np.ndarray
    seam_share: float


@dataclass(frozen=True)
class PieceMatch:
    change: ChangedPart
    pairing: Pairing
    correlation: float

    @property
    def is_clone(self) -> bool:
        return self.pairing.source == self.change.neighbour


class Piece:
    """A change region, cut out of its image's view."""

    def __init__(self, pyramids: list[Pyramid], change: ChangedPart) -> None:
        self.pyramids, self.change = pyramids, change
        self.pyramid = pyramid = pyramids[change.image]
        core = cv2.erode(change.mask, SMALL, iterations=2)
        self.core = core if cv2.countNonZero(core) >= MIN_PIXELS // 2 else change.mask
        mask = cv2.resize(self.core, pyramid.view.size, interpolation=cv2.INTER_NEAREST_EXACT)
        x, y, width, height = self.bounds = cv2.boundingRect(mask)
        window = slice(y, y + height), slice(x, x + width)
        self.mask, self.shade = mask[window], grey(pyramid.view.image[window]).astype(np.float32)
        self.to_window = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ pyramid.view.matrix
        self._keypoints: KeypointView | None = None

    @property
    def keypoints(self) -> KeypointView:
        """A small piece is enlarged first, to give more of them."""
        if self._keypoints is None:
            zoom = min(2.0, max(1.0, math.sqrt(PIECE_PIXELS / self.mask.size)))
            x, y, width, height = self.bounds
            size = round(zoom * (width + 2 * MARGIN)), round(zoom * (height + 2 * MARGIN))
            to_crop = np.array([[zoom, 0, zoom * (MARGIN - x)], [0, zoom, zoom * (MARGIN - y)], [0, 0, 1]])
            shade = cv2.warpAffine(
                self.pyramid.view.image, to_crop[:2], size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
            )
            mask = cv2.warpAffine(
                self.mask, np.array([[zoom, 0, zoom * MARGIN], [0, zoom, zoom * MARGIN]], float), size
            )
            found = keypoints.detect(grey(shade), 2 * MOST_PIECE_KEYPOINTS, mask, min_contrast=0.01)
            self._keypoints = KeypointView(
                grey(shade), found[:MOST_PIECE_KEYPOINTS], to_crop @ self.pyramid.view.matrix
            )
        return self._keypoints

    def by_keypoints(self, at: int, closely: bool) -> PieceMatch | None:
        other = self.pyramids[at]
        found = (other.fine if closely else other.coarse).match(self.keypoints, min_inliers=1)
        if found is None:
            return None
        source = self.verify(at, found.homography)
        if source is None and found.inliers >= CONVINCING_INLIERS and at != self.change.neighbour:
            # The region holds more than this one piece.
            part = self.pyramid.outline_of(found.target_points)
            return PieceMatch(self.change, Pairing(at, self.change.image, found.homography, part), MIN_CORRELATION)
        return source

    def by_template(self, at: int, poses: list[tuple[float, int]]) -> PieceMatch | None:
        guesses = sorted(self._template_guesses(at, poses), key=lambda guess: -guess[0])[:3]
        verified = [source for _, guess in guesses if (source := self.verify(at, guess))]
        return max(verified, key=lambda source: source.correlation, default=None)

    def _template_guesses(self, at: int, poses: list[tuple[float, int]]) -> Iterator[tuple[float, Homography]]:
        """The best place for the region in each pose."""
        other = self.pyramids[at]
        scene = _band_pass(other.thumb_grey)
        for zoom, mirror in poses:
            shrink = zoom * other.thumb.matrix[0, 0] / self.pyramid.view.matrix[0, 0]
            size = round(self.mask.shape[1] * shrink), round(self.mask.shape[0] * shrink)
            if min(size) < 5 or size[0] > scene.shape[1] or size[1] > scene.shape[0]:
                continue
            weight = cv2.resize(self.mask[:, ::mirror].astype(np.float32), size, interpolation=cv2.INTER_AREA)
            template = _band_pass(cv2.resize(self.shade[:, ::mirror], size, interpolation=cv2.INTER_AREA)) * weight
            power = cv2.matchTemplate(scene * scene, weight, cv2.TM_CCORR)
            scores = cv2.matchTemplate(scene, template, cv2.TM_CCORR)
            scores /= np.sqrt(np.abs(power) + weight.sum()) * (np.linalg.norm(template) + 1e-3)
            _, score, _, (x, y) = cv2.minMaxLoc(scores)
            place = np.array([[mirror, 0, x if mirror > 0 else x + size[0] - 1], [0, 1, y], [0, 0, 1]])
            to_other = inverse(other.thumb.matrix) @ place @ resizing(size_of(self.mask), size) @ self.to_window
            yield score, inverse(to_other)

    def verify(self, at: int, homography: Homography, polish: bool = True) -> PieceMatch | None:
        """Lay the other image over the region, nudge it into place, and keep it if the fine structure agrees."""
        other = self.pyramids[at]
        if not is_plausible(homography, other.size, self.pyramid.size) or min(self.mask.shape) < 5:
            return None
        laid = self._lay(other, homography)
        if polish and self._correlation(laid) > 0.2:
            homography = self._polish(laid, homography)
            if not is_plausible(homography, other.size, self.pyramid.size):
                return None
            laid = self._lay(other, homography)
        correlation = self._correlation(laid)
        is_clone = at == self.change.neighbour
        if correlation < (MIN_CLONE_CORRELATION if is_clone else MIN_CORRELATION) or (
            is_clone and self._stays_put(homography)
        ):
            return None
        return PieceMatch(self.change, Pairing(at, self.change.image, homography, self.core), correlation)

    def _lay(self, other: Pyramid, homography: Homography) -> np.ndarray:
        matrix = self.to_window @ homography @ inverse(other.view.matrix)
        level = other.thumb if zoom_of(matrix, other.view.size) < 0.6 else other.view
        matrix = self.to_window @ homography @ inverse(level.matrix)
        return grey(
            cv2.warpPerspective(level.image, matrix, size_of(self.mask), borderMode=cv2.BORDER_REPLICATE)
        ).astype(np.float32)

    def _polish(self, laid: np.ndarray, homography: Homography) -> Homography:
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)
        try:
            _, nudge = cv2.findTransformECC(
                laid, self.shade, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, self.mask, 3
            )
        except cv2.error:  # It raises where it does not converge.
            return homography
        return inverse(self.to_window) @ np.vstack([nudge, (0, 0, 1)]) @ self.to_window @ homography

    def _correlation(self, laid: np.ndarray) -> float:
        ours, theirs = (_band_pass(image)[self.mask.view(bool)] for image in (self.shade, laid))
        return float(ours @ theirs / math.sqrt((ours @ ours + 0.2 * len(ours)) * (theirs @ theirs + 0.2 * len(ours))))

    def _stays_put(self, homography: Homography) -> bool:
        """The same content in the same place is a retouch, not a clone."""
        centre = project(inverse(self.to_window), np.array([size_of(self.mask)]) / 2)
        return bool(
            np.abs(project(self.change.alignment @ inverse(homography), centre) - centre).max()
            < 0.02 * max(self.pyramid.size)
        )


def _band_pass(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5)
