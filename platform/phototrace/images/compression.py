"""How a file's pixels were compressed. Unlike metadata, this cannot be stripped or faked without changing them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

LOSSY_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")
LIBJPEG_MEAN_STEP_AT_50 = 57.625
BLOCK = 8


@dataclass(frozen=True, eq=False)
class Compression:
    lossy: bool
    steps: NDArray[np.float32] | None = None
    """A JPEG's 8 by 8 quantiser steps for brightness, in the upright frame."""
    grid: tuple[int, int] = (0, 0)
    """Where its first whole block starts, as x and y in the upright frame."""
    halved_colour: bool = False

    @property
    def quality(self) -> int | None:
        """The libjpeg quality that has steps of this mean size."""
        if self.steps is None:
            return None
        percent = 100 * float(self.steps.mean()) / LIBJPEG_MEAN_STEP_AT_50
        return max(1, round(100 - percent / 2 if percent <= 100 else 5000 / percent))


def read_compression(image: Image.Image, start: bytes, orientation: object) -> Compression:
    """`start` is the file's first bytes, where WebP says whether it is lossless."""
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or image.mode == "CMYK" or 0 not in image.quantization:
        lossy = image.format in LOSSY_FORMATS and b"VP8L" not in start
        return Compression(lossy, halved_colour=lossy)
    steps = np.maximum(1, np.array(image.quantization[0], np.float32).reshape(BLOCK, BLOCK))
    x = image.width % BLOCK if orientation in (2, 3, 7, 8) else 0
    y = image.height % BLOCK if orientation in (3, 4, 6, 7) else 0
    if orientation in (5, 6, 7, 8):
        steps, x, y = steps.T, y, x
    return Compression(True, steps, (x, y), JpegImagePlugin.get_sampling(image) > 0)
