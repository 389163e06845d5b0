"""RootSIFT keypoints, and matching them through any rotation, scale or mirror."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from phototrace.matching.geometry import Homography, inverse, project

RATIO = 0.85
MOST_MATCHES_VOTING = 160
INLIER_PIXELS = 2.0
MIN_INLIERS_FOR_AFFINE = 8
MIN_INLIERS_FOR_PERSPECTIVE = 24

# Once it has freed a block this large, glibc keeps SIFT's pyramids for reuse, which saves a fifth of SIFT's time.
np.empty(31 << 20, np.uint8)

# A mirror reverses a descriptor's rows and its orientation bins.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1][:, :, -np.arange(8) % 8].ravel()


@dataclass(frozen=True)
class Keypoints:
    """Strongest first."""

    points: np.ndarray
    """(n, 2) as x and y."""
    frames: np.ndarray
    """(n,) complex: each point's size and orientation."""
    even: np.ndarray
    """(n, 64): the part of the descriptor that a mirror keeps."""
    odd: np.ndarray
    """(n, 64): the part that a mirror negates."""

    @property
    def descriptors(self) -> np.ndarray:
        return np.hstack([self.even, self.odd])

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: slice | np.ndarray) -> Keypoints:
        return Keypoints(self.points[chosen], self.frames[chosen], self.even[chosen], self.odd[chosen])


class Viewed(Protocol):
    """A grey picture with its keypoints: all that matching and verifying need, in a graph or from an index."""

    @property
    def view(self) -> np.ndarray: ...

    @property
    def keypoints(self) -> Keypoints: ...


@dataclass(frozen=True)
class PointMatch:
    homography: Homography
    source_points: np.ndarray
    target_points: np.ndarray

    @property
    def inliers(self) -> int:
        return len(self.source_points)

    def moved(self, source: Homography, target: Homography) -> PointMatch:
        """The same match after these changes to each side's positions."""
        homography = target @ self.homography @ inverse(source)
        return PointMatch(homography, project(source, self.source_points), project(target, self.target_points))


def detect(grey: np.ndarray, most: int, mask: np.ndarray | None = None, min_contrast: float = 0.015) -> Keypoints:
    sift = cv2.SIFT_create(most, contrastThreshold=min_contrast, enable_precise_upscale=True)
    found, codes = sift.detectAndCompute(grey, mask)
    table = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32).reshape(-1, 5)
    order = np.lexsort((table[:, 3], table[:, 1], table[:, 0], -table[:, 4] * np.sqrt(table[:, 2])))
    table, codes = table[order], codes[order] if found else np.zeros((0, 128), np.float32)
    codes = np.sqrt(codes / np.maximum(codes.sum(1, keepdims=True), 1) / 2)
    half, other_half = codes[:, :64], codes[:, _MIRRORED[:64]]
    return Keypoints(
        table[:, :2].copy(), table[:, 2] * np.exp(1j * np.radians(table[:, 3])), half + other_half, half - other_half
    )


def similarities(a: Keypoints, b: Keypoints) -> np.ndarray:
    """(len(a), len(b)) cosines, each the better of the plain and the mirrored one, for the price of one product."""
    odd = a.odd @ b.odd.T
    np.abs(odd, out=odd)
    odd += a.even @ b.even.T
    return odd


def match(source: Keypoints, target: Keypoints, min_inliers: int = 5) -> PointMatch | None:
    """The transformation that most matches agree on. With `min_inliers` 1, a lone match gives a guess to verify."""
    if len(source) < 2 or len(target) < min_inliers:
        return None
    at_source, at_target = distinctive_matches(source, target)
    a, b = source[at_source], target[at_target]
    mirrored = np.einsum("ij,ij->i", a.odd, b.odd) < 0
    if len(a) < min_inliers:
        return None
    agreeing, leader = _largest_agreement(
        a[:MOST_MATCHES_VOTING], b[:MOST_MATCHES_VOTING], mirrored[:MOST_MATCHES_VOTING]
    )
    if len(agreeing) < min_inliers:
        return None
    if len(agreeing) < 3:
        return PointMatch(
            _lone_guess(a[leader : leader + 1], b[leader : leader + 1], mirrored[leader]),
            a.points[agreeing],
            b.points[agreeing],
        )
    found = _fit(a.points, b.points, agreeing, bool(mirrored[leader]))
    return found if found and found.inliers >= min_inliers else None


def distinctive_matches(source: Keypoints, target: Keypoints) -> tuple[np.ndarray, np.ndarray]:
    """Lowe's ratio test, best first, with each place in either image used once."""
    scores = similarities(target, source)
    rows, best = np.arange(len(target)), scores.argmax(1)
    nearest = 1 - scores[rows, best]
    scores[rows, best] = -1
    ratio = nearest / np.maximum(1 - scores.max(1), 1e-6)
    rows = np.argsort(ratio, kind="stable")[: int((ratio < RATIO**2).sum())]
    for places in (source.points[best], target.points):
        rows = rows[np.sort(np.unique(places[rows].view(np.complex64), return_index=True)[1])]
    return best[rows], rows


def _as_complex(keypoints: Keypoints, mirrored: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
    places = keypoints.points.view(np.complex64).ravel()
    return np.where(mirrored, -places.conj(), places), np.where(mirrored, -keypoints.frames.conj(), keypoints.frames)


def _largest_agreement(a: Keypoints, b: Keypoints, mirrored: np.ndarray) -> tuple[np.ndarray, int]:
    """Each match implies a turn, a scale and a shift. Find the one that predicts most of the others."""
    (here, frames), (there, _) = _as_complex(a, mirrored), _as_complex(b, False)
    turn = b.frames / frames
    step = there - there[:, None]
    agree = np.abs(step - turn[:, None] * (here - here[:, None])) < 0.25 * np.abs(step) + INLIER_PIXELS
    agree &= (np.abs(turn / turn[:, None] - 1) < 0.5) & (mirrored == mirrored[:, None])
    leader = int(agree.sum(1).argmax())
    return np.flatnonzero(agree[leader]), leader


def _lone_guess(a: Keypoints, b: Keypoints, mirrored: bool) -> Homography:
    (here, frames), (there, _) = _as_complex(a, mirrored), _as_complex(b, False)
    turn = complex(b.frames[0] / frames[0])
    shift = there[0] - turn * here[0]
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]) @ _flip(
        mirrored
    )


def _flip(mirrored: bool) -> Homography:
    return np.diag([-1.0 if mirrored else 1.0, 1.0, 1.0])


def _fit(here: np.ndarray, there: np.ndarray, chosen: np.ndarray, mirrored: bool) -> PointMatch | None:
    """Fit the freest transformation that the inliers can support, then gather inliers again."""
    flipped = project(_flip(mirrored), here)
    for _ in range(2):
        if len(chosen) >= MIN_INLIERS_FOR_PERSPECTIVE:
            fitted, _ = cv2.findHomography(flipped[chosen], there[chosen], cv2.RANSAC, INLIER_PIXELS, maxIters=300)
        else:
            estimate = cv2.estimateAffine2D if len(chosen) >= MIN_INLIERS_FOR_AFFINE else cv2.estimateAffinePartial2D
            fitted, _ = estimate(flipped[chosen], there[chosen], ransacReprojThreshold=INLIER_PIXELS, maxIters=300)
        if fitted is None:
            return None
        matrix = np.vstack([fitted, (0, 0, 1)])[:3] @ _flip(mirrored)
        chosen = np.flatnonzero(np.linalg.norm(project(matrix, here) - there, axis=1) < INLIER_PIXELS)
        if len(chosen) < 3:
            return None
    return PointMatch(matrix, here[chosen], there[chosen])
