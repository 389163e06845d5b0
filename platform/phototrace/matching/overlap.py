"""Laying one view over another, to see where their fine structure agrees."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.matching.geometry import Homography, inverse, project, resizing, size_of, zoom_of

MOST_PIXELS = 70_000
WINDOW = (11, 11)
MIN_CORRELATION = 0.7
TEXTURE = (0.6, 5.0)
"""The variance of fine structure that counts as detail: the view's median, kept within these bounds."""


@dataclass(frozen=True, eq=False)
class Overlap:
    """All arrays lie in one frame: our view, shrunk to the coarser of the two resolutions."""

    ours: np.ndarray
    theirs: np.ndarray
    from_ours: Homography
    from_theirs: Homography
    covered: np.ndarray
    detailed: np.ndarray
    """Covered, and with detail in either view."""
    agreeing: np.ndarray

    @classmethod
    def of(cls, ours: np.ndarray, theirs: np.ndarray, homography: Homography) -> Overlap:
        """`homography` runs from their view to ours."""
        zoom = zoom_of(homography, size_of(theirs))
        ours, from_ours = _shrunk(ours, min(1 / zoom, math.sqrt(MOST_PIXELS / ours.size)))
        from_theirs = from_ours @ homography
        theirs, to_small = _shrunk(theirs, zoom_of(from_theirs, size_of(theirs)))
        matrix = from_theirs @ inverse(to_small)
        laid = cv2.warpPerspective(theirs, matrix, size_of(ours), borderMode=cv2.BORDER_REPLICATE)
        covered = cv2.warpPerspective(np.ones_like(theirs), matrix, size_of(ours), flags=cv2.INTER_NEAREST).view(bool)
        a, b = _fine_structure(ours), _fine_structure(laid)
        aa, bb, ab = (cv2.blur(product, WINDOW) for product in (a * a, b * b, a * b))
        power = np.maximum(aa, bb)
        detailed = covered & (power > np.clip(np.median(aa[::4, ::4]), *TEXTURE))
        agreeing = detailed & (ab > MIN_CORRELATION * np.sqrt(np.abs(aa * bb) + 0.02 * power + 0.01))
        return cls(ours, laid, from_ours, from_theirs, covered, detailed, agreeing)

    @property
    def agreeing_share(self) -> float:
        return int(np.count_nonzero(self.agreeing)) / max(1, int(np.count_nonzero(self.detailed)))

    def region(self, points: np.ndarray) -> np.ndarray:
        """The agreeing patches that hold any of these points of our view."""
        _, labels = cv2.connectedComponents(self.agreeing.view(np.uint8))
        held = np.zeros(labels.max() + 1, bool)
        held[sample(labels, self.from_ours, points)] = True
        return held[labels] & self.agreeing


def sample(values: np.ndarray, to_frame: Homography, points: np.ndarray) -> np.ndarray:
    """The values under these points; zero outside."""
    places = np.rint(project(to_frame, points)).astype(int)
    inside = np.clip(places, 0, np.array(size_of(values)) - 1)
    return values[inside[:, 1], inside[:, 0]] * (places == inside).all(1)


def _shrunk(view: np.ndarray, zoom: float) -> tuple[np.ndarray, Homography]:
    if zoom > 0.9:
        return view, np.eye(3)
    width, height = (max(1, round(side * zoom)) for side in size_of(view))
    return cv2.resize(view, (width, height), interpolation=cv2.INTER_AREA), resizing(size_of(view), (width, height))


def _fine_structure(view: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(view.astype(np.float32), (5, 5), 0.8)
    return smooth - cv2.blur(smooth, (7, 7))
