"""The paper's pool of twelve transformations. Each draws its own strength, and says where pixels went."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from phototrace.images import Pixels

Matrix = NDArray[np.float64]
Transformation = Callable[[Pixels, Generator], tuple[Pixels, Matrix]]
"""Returns pixels of the same size, and the homography from old positions to new."""

UNMOVED = np.eye(3)
LEVELS = np.arange(256.0)
RESAMPLERS = (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_CUBIC)


def scale(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    factor = float(np.exp(random.uniform(-0.6, -0.05) if random.random() < 0.65 else random.uniform(0.05, 0.4)))
    if factor < 1:
        pixels = cv2.GaussianBlur(pixels, (3, 3), 0.4 / factor)  # As editors do, against aliasing.
    return _warp(pixels, np.diag([factor, factor, 1]), random)


def rotate(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    angle = np.radians(90 * _sign(random) if random.random() < 0.05 else _either_way(random, 1.5, 20))
    cos, sin = np.cos(angle), np.sin(angle)
    return _warp(pixels, np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), random)


def flip(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    sideways = random.random() < 0.9
    mirror = np.diag([-1.0, 1, 1] if sideways else [1.0, -1, 1])
    return cv2.flip(pixels, int(sideways)), _about_centre(mirror, pixels)


def shear(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    matrix = np.eye(3)
    matrix[(0, 1) if random.random() < 0.5 else (1, 0)] = _either_way(random, 0.04, 0.25)
    return _warp(pixels, matrix, random)


def project(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    matrix = np.eye(3)
    matrix[:2, :2] += random.uniform(-0.12, 0.12, (2, 2))
    matrix[2, :2] = random.uniform(-0.1, 0.1, 2) / max(pixels.shape)
    return _warp(pixels, matrix, random)


def brightness(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    amount = _either_way(random, 0.05, 0.3)
    return _map_levels(pixels, LEVELS * (1 + amount) if random.random() < 0.5 else LEVELS + 128 * amount)


def contrast(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    pivot = random.uniform(100, 150)
    return _map_levels(pixels, pivot + (LEVELS - pivot) * np.exp(_either_way(random, 0.08, 0.4)))


def gamma(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    return _map_levels(pixels, 255 * (LEVELS / 255) ** np.exp(_either_way(random, 0.08, 0.45)))


def grayscale(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    """Half of the time only part of the way, so that a milder loss of colour also counts as an edit."""
    gray = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    share = 1.0 if random.random() < 0.5 else random.uniform(0.25, 0.8)
    return cv2.addWeighted(gray, share, pixels, 1 - share, 0), UNMOVED


def blur(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    return cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.5, 1.8)), UNMOVED


def sharpen(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    amount, soft = random.uniform(0.4, 1.5), cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.7, 2))
    return cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0), UNMOVED


def compress(pixels: Pixels, random: Generator) -> tuple[Pixels, Matrix]:
    # The margin moves JPEG's block grid, which would otherwise always meet the keypoint at a corner.
    top, left = map(int, random.integers(0, 16, 2))
    shifted = cv2.copyMakeBorder(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), top, 0, left, 0, cv2.BORDER_REFLECT)
    _, encoded = cv2.imencode(".jpg", shifted, (cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 91))))
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)[top:, left:], UNMOVED


POOL: tuple[Transformation, ...] = (
    *(scale, rotate, flip, shear, project),
    *(brightness, contrast, gamma, grayscale),
    *(blur, sharpen),
    compress,
)


def draw_transformations(count: int, random: Generator) -> list[Transformation]:
    """In random order, with no repeats."""
    return [POOL[index] for index in random.permutation(len(POOL))[:count]]


def _sign(random: Generator) -> int:
    return 1 if random.random() < 0.5 else -1


def _either_way(random: Generator, least: float, most: float) -> float:
    """Never near zero: a transformation that changes nothing would be a wrong label."""
    return _sign(random) * random.uniform(least, most)


def _map_levels(pixels: Pixels, levels: NDArray[np.float64]) -> tuple[Pixels, Matrix]:
    return cv2.LUT(pixels, levels.round().clip(0, 255).astype(np.uint8)), UNMOVED


def _about_centre(matrix: Matrix, pixels: Pixels) -> Matrix:
    x, y = (pixels.shape[1] - 1) / 2, (pixels.shape[0] - 1) / 2
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ matrix @ np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])


def _warp(pixels: Pixels, matrix: Matrix, random: Generator) -> tuple[Pixels, Matrix]:
    matrix = _about_centre(matrix, pixels)
    resampler = RESAMPLERS[random.integers(len(RESAMPLERS))]
    return cv2.warpPerspective(
        pixels, matrix, pixels.shape[1::-1], flags=resampler, borderMode=cv2.BORDER_REFLECT
    ), matrix
