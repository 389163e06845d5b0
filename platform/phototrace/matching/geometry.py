"""Homographies: 3 by 3 matrices between pixel positions, with pixel centres at whole numbers."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

type Homography = NDArray[np.float64]
Size = tuple[int, int]
"""Width, height."""


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def resizing(before: Size, after: Size) -> Homography:
    across, down = after[0] / before[0], after[1] / before[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def inverse(matrix: Homography) -> Homography:
    inverted = cv2.invert(matrix.astype(np.float64, copy=False))[1]  # A tenth of NumPy's overhead.
    return inverted / abs(inverted[2, 2])


def project(matrix: Homography, points: np.ndarray) -> np.ndarray:
    """Points of shape (..., 2), as x and y."""
    if points.size == 0:
        return points
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), matrix).reshape(points.shape)


def corners(size: Size) -> np.ndarray:
    return np.array([(0, 0), (size[0], 0), size, (0, size[1])], np.float64) - 0.5


def linear_part(matrix: Homography, at: np.ndarray) -> np.ndarray:
    """The 2 by 2 matrix that the homography acts as near a point."""
    mapped = matrix @ (at[0], at[1], 1)
    return (matrix[:2, :2] - np.outer(mapped[:2] / mapped[2], matrix[2, :2])) / mapped[2]


def zoom_of(matrix: Homography, size: Size) -> float:
    (a, b), (c, d) = linear_part(matrix, np.array(size) / 2)
    return math.sqrt(abs(a * d - b * c))


def is_plausible(matrix: Homography, source: Size, target: Size) -> bool:
    """Whether an editor could have done this: no fold, no horizon in view, no collapse to a line."""
    if not np.isfinite(matrix).all() or abs(np.linalg.det(matrix)) < 1e-9:
        return False
    for one_way, size in ((matrix, source), (np.linalg.inv(matrix), target)):
        depth = corners(size) @ one_way[2, :2] + one_way[2, 2]
        if depth.min() * depth.max() <= 0 or np.abs(depth).max() > 5 * np.abs(depth).min():
            return False
    long, short = np.linalg.svd(linear_part(matrix, np.array(source) / 2), compute_uv=False)
    return bool(long < 3 * short and short > 0.01 and long < 100)


def same_framing(matrix: Homography, source: Size, target: Size) -> bool:
    """Whether each corner stays by a corner, as it does when a picture is redrawn and seldom when a camera moves."""
    places = (project(matrix, corners(source)) + 0.5) / target
    return bool(np.abs(np.abs(places - 0.5) - 0.5).max() < 0.015)


def covered_share(matrix: Homography, source: Size, target: Size) -> float:
    """How much of the target's canvas the source's canvas reaches."""
    outline = cv2.convexHull(project(matrix, corners(source)).astype(np.float32))
    # Shrunk by a hair: OpenCV's intersection is unreliable where edges coincide.
    canvas = (corners(target) - np.array(target) / 2) * (1 - 1e-4) + np.array(target) / 2
    area, _ = cv2.intersectConvexConvex(outline, canvas.astype(np.float32))
    return min(1.0, max(0.0, area) / (target[0] * target[1] * (1 - 2e-4)))


@dataclass(frozen=True)
class Pose:
    """A homography as the edits that a person would name, taken at the source's centre."""

    mirrored: bool
    rotation: float
    """Degrees clockwise, after any left-right mirror."""
    scale_x: float
    scale_y: float
    shear: float
    """Degrees by which right angles have closed or opened."""
    perspective: float
    """How much the scale differs from one side of the image to the other, as a share."""

    @classmethod
    def of(cls, matrix: Homography, source: Size) -> Pose:
        (a, b), (c, d) = linear_part(matrix, np.array(source) / 2)
        mirrored = bool(a * d - b * c < 0)
        if mirrored:
            a, c = -a, -c
        x_turn, y_turn = math.degrees(math.atan2(c, a)), math.degrees(math.atan2(-b, d))
        shear = (y_turn - x_turn + 180) % 360 - 180
        rotation = min(x_turn, y_turn, key=lambda turn: abs((turn + 45) % 90 - 45))
        slant = math.cos(math.radians(shear))
        across, down = math.hypot(a, c), math.hypot(b, d)
        across, down = (across, down * slant) if rotation == x_turn else (across * slant, down)
        depth = np.abs(corners(source) @ matrix[2, :2] + matrix[2, 2])
        return cls(mirrored, rotation, across, down, shear, float(np.ptp(depth) / depth.mean()))
