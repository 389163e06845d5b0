"""Edits that move pixels, through several resamplers and ways of filling what they uncover."""

import math

import cv2
import numpy as np
from PIL import Image

from phototrace.images import Pixels
from phototrace_training.edits.chance import Chance

SMALLEST_SIDE = 120
PILLOW_FILTERS = {"LANCZOS": 5, "BICUBIC": 4, "BILINEAR": 1.5, "HAMMING": 0.5, "BOX": 0.5, "NEAREST": 0.2}
OPENCV_FILTERS = {cv2.INTER_CUBIC: 3, cv2.INTER_LINEAR: 4, cv2.INTER_LANCZOS4: 1, cv2.INTER_NEAREST: 0.2}


def resize(pixels: Pixels, chance: Chance, across: float, down: float | None = None) -> Pixels:
    height, width = pixels.shape[:2]
    size = max(8, round(width * across)), max(8, round(height * (down or across)))
    if chance.happens(0.75):
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling[chance.weighted(PILLOW_FILTERS)]))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if across < 0.7 else chance.weighted(OPENCV_FILTERS))


def scale(pixels: Pixels, chance: Chance) -> Pixels:
    shrink = chance.happens(0.7) and min(pixels.shape[:2]) > 2 * SMALLEST_SIDE
    factor = 1 / chance.uniform(1.04, 1.9) if shrink else chance.spread(1.04, 1.6)
    return resize(pixels, chance, factor, factor * (1 + chance.signed(0.04, 0.25)) if chance.happens(0.1) else None)


def crop(pixels: Pixels, chance: Chance) -> Pixels:
    height, width = pixels.shape[:2]
    kept = [1 - chance.spread(0.03, 0.5) for _ in range(2)]
    if chance.happens(0.2):
        kept[chance.randrange(2)] = 1
    rows, columns = (
        max(min(side, SMALLEST_SIDE), int(side * k)) for side, k in zip((height, width), kept, strict=True)
    )
    top, left = chance.randint(0, height - rows), chance.randint(0, width - columns)
    if chance.happens(0.2):
        top, left = (height - rows) // 2, (width - columns) // 2
    return np.ascontiguousarray(pixels[top : top + rows, left : left + columns])


def mirror(pixels: Pixels, chance: Chance) -> Pixels:
    return cv2.flip(pixels, 1 if chance.happens(0.92) else 0)


def rotate(pixels: Pixels, chance: Chance) -> Pixels:
    if chance.happens(0.1):
        return np.ascontiguousarray(np.rot90(pixels, chance.randint(1, 3)))
    matrix = rotation_matrix(pixels, chance)
    return _warp(pixels, chance, matrix, chance.happens(0.3) and math.isclose(np.linalg.det(matrix), 1))


def shear(pixels: Pixels, chance: Chance) -> Pixels:
    return _warp(pixels, chance, shear_matrix(pixels, chance), chance.happens(0.6))


def perspective(pixels: Pixels, chance: Chance) -> Pixels:
    return _warp(pixels, chance, perspective_matrix(pixels, chance), chance.happens(0.15))


def rotation_matrix(pixels: Pixels, chance: Chance) -> np.ndarray:
    turn = math.radians(chance.signed(1, 25))
    zoom = 1 + 1.4 * abs(math.sin(turn)) if chance.happens(0.15) else 1
    cos, sin = zoom * math.cos(turn), zoom * math.sin(turn)
    return about_centre(pixels, [[cos, -sin], [sin, cos]])


def shear_matrix(pixels: Pixels, chance: Chance) -> np.ndarray:
    slope = chance.signed(0.03, 0.3)
    return about_centre(pixels, [[1, slope], [0, 1]] if chance.happens(0.7) else [[1, 0], [slope, 1]])


def perspective_matrix(pixels: Pixels, chance: Chance) -> np.ndarray:
    corners = _corners(pixels)
    moves = chance.arrays().uniform(-1, 1, (4, 2)) * corners[2] * chance.spread(0.03, 0.14)
    return cv2.getPerspectiveTransform(corners, np.float32(corners + moves))


def _corners(pixels: Pixels) -> np.ndarray:
    height, width = pixels.shape[:2]
    return np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)], np.float32)


def about_centre(pixels: Pixels, linear: list[list[float]]) -> np.ndarray:
    matrix, centre = np.eye(3), _corners(pixels)[2] / 2
    matrix[:2, :2] = linear
    matrix[:2, 2] = centre - matrix[:2, :2] @ centre
    return matrix


def _warp(pixels: Pixels, chance: Chance, matrix: np.ndarray, grow_canvas: bool) -> Pixels:
    size = pixels.shape[1], pixels.shape[0]
    fills = {cv2.BORDER_CONSTANT: 6, cv2.BORDER_REPLICATE: 2.5, cv2.BORDER_REFLECT: 1}
    if grow_canvas:
        moved = cv2.perspectiveTransform(_corners(pixels)[None], matrix)[0]
        matrix = np.array([[1, 0, -moved[:, 0].min()], [0, 1, -moved[:, 1].min()], [0, 0, 1]]) @ matrix
        size = math.ceil(np.ptp(moved[:, 0])) + 1, math.ceil(np.ptp(moved[:, 1])) + 1
        fills[cv2.BORDER_CONSTANT] = 30
    if chance.happens(0.25):  # Area-sampling editors soften a little as they warp.
        pixels = cv2.GaussianBlur(pixels, (3, 3), chance.uniform(0.35, 0.55))
    flags, fill = chance.weighted(OPENCV_FILTERS), chance.weighted(fills)
    return cv2.warpPerspective(pixels, matrix, size, flags=flags, borderMode=fill, borderValue=chance.colour())
