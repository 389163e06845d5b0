"""The paper's pool of twelve transformations, from the shared edits. Each also says where pixels went."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from phototrace.images import Pixels
from phototrace_training.edits import geometry_edits as geometry
from phototrace_training.edits import tone_edits as tone
from phototrace_training.edits.chance import Chance

type Matrix = NDArray[np.float64]
type Transformation = Callable[[Pixels, Chance], tuple[Pixels, Matrix]]
"""Returns the new pixels, and the homography from old positions to new."""

UNMOVED = np.eye(3)
RESAMPLERS = {cv2.INTER_LINEAR: 1, cv2.INTER_CUBIC: 2}


def scale(pixels: Pixels, chance: Chance) -> tuple[Pixels, Matrix]:
    factor = 1 / chance.uniform(1.05, 1.8) if chance.happens(0.65) else chance.spread(1.05, 1.5)
    resized = geometry.resize(pixels, chance, factor)
    down, across = np.divide(resized.shape[:2], pixels.shape[:2])
    return resized, np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def flip(pixels: Pixels, chance: Chance) -> tuple[Pixels, Matrix]:
    sign = -1 if chance.happens(0.9) else 1
    return cv2.flip(pixels, int(sign < 0)), geometry.about_centre(pixels, [[sign, 0], [0, -sign]])


def compress(pixels: Pixels, chance: Chance) -> tuple[Pixels, Matrix]:
    # The margin moves JPEG's block grid, which would otherwise always meet the keypoint in the same way.
    top, left = chance.randrange(16), chance.randrange(16)
    shifted = cv2.copyMakeBorder(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), top, 0, left, 0, cv2.BORDER_REFLECT)
    _, encoded = cv2.imencode(".jpg", shifted, (cv2.IMWRITE_JPEG_QUALITY, chance.randint(30, 90)))
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)[top:, left:], UNMOVED


def _warping(draw: Callable[[Pixels, Chance], Matrix]) -> Transformation:
    """What is uncovered is mirrored: the edge of a window is no edge of the photo, so a fill there would be false."""

    def warp(pixels: Pixels, chance: Chance) -> tuple[Pixels, Matrix]:
        matrix, size = draw(pixels, chance), pixels.shape[1::-1]
        how = {"flags": chance.weighted(RESAMPLERS), "borderMode": cv2.BORDER_REFLECT}
        return cv2.warpPerspective(pixels, matrix, size, **how), matrix

    return warp


def _in_place(edit: Callable[[Pixels, Chance], Pixels]) -> Transformation:
    return lambda pixels, chance: (edit(pixels, chance), UNMOVED)


POOL: dict[str, Transformation] = {
    "scale": scale,
    "rotate": _warping(geometry.rotation_matrix),
    "flip": flip,
    "shear": _warping(geometry.shear_matrix),
    "project": _warping(geometry.perspective_matrix),
    "brightness": _in_place(tone.brightness),
    "contrast": _in_place(tone.contrast),
    "gamma": _in_place(tone.gamma),
    "grayscale": _in_place(tone.greyscale),
    "blur": _in_place(tone.blur),
    "sharpen": _in_place(tone.sharpen),
    "compress": compress,
}


def draw_transformations(count: int, chance: Chance) -> list[Transformation]:
    """In random order, with no repeats."""
    return chance.sample(list(POOL.values()), count)
