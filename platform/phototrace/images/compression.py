"""How a file's pixels were compressed. Unlike metadata, this cannot be stripped or faked without changing them."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin
from PIL.ExifTags import Base

from phototrace.images.decoders import DecodedImage
from phototrace.images.files import ImageFile
from phototrace.images.formats import DECODER_ERRORS

LOSSY_TIFF = ("jpeg", "tiff_jpeg", "webp")
UNCONVERTED_RGB = re.compile(rb"colrnclx....\0\0", re.DOTALL)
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


def read_compression(file: ImageFile, image: Image.Image) -> Compression:
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or image.mode == "CMYK" or 0 not in image.quantization:
        lossy = _is_lossy(file, image)
        return Compression(lossy, halved_colour=lossy and image.format != "JXL")
    orientation = read_orientation(image)
    steps = np.maximum(1, np.array(image.quantization[0], np.float32).reshape(BLOCK, BLOCK))
    x = image.width % BLOCK if orientation in (2, 3, 7, 8) else 0
    y = image.height % BLOCK if orientation in (3, 4, 6, 7) else 0
    if orientation in (5, 6, 7, 8):
        steps, x, y = steps.T, y, x
    return Compression(True, steps, (x, y), JpegImagePlugin.get_sampling(image) > 0)


def read_orientation(image: Image.Image) -> int:
    """The EXIF turn that the decoded pixels still need."""
    try:
        orientation = 1 if isinstance(image, DecodedImage) else image.getexif().get(Base.Orientation)
    except DECODER_ERRORS:
        return 1
    return orientation if isinstance(orientation, int) else 1


def _is_lossy(file: ImageFile, image: Image.Image) -> bool:
    match image.format:
        case "TIFF":
            return image.info.get("compression") in LOSSY_TIFF
        case "WEBP":
            return _has_lossy_chunk(file.read())
        case "AVIF" | "HEIF":  # Neither has a flag, but only their lossless modes store RGB as it is.
            with file.open() as stream:
                return not UNCONVERTED_RGB.search(stream.read(4096))
    return image.lossy if isinstance(image, DecodedImage) else image.format in ("JPEG", "MPO")


def _has_lossy_chunk(webp: bytes) -> bool:
    at = 12
    while at < len(webp) and (kind := webp[at : at + 4]) != b"VP8 ":
        size = int.from_bytes(webp[at + 4 : at + 8], "little")
        at += 24 if kind == b"ANMF" else 8 + size + size % 2  # A frame of an animation holds chunks of its own.
    return at < len(webp)
