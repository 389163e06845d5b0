"""Pixels as files and page-ready addresses. Evidence is PNG; only thumbnails may be JPEG."""

import base64
import io

import numpy as np
from PIL import Image

from phototrace.images.photo import Pixels


def to_png(pixels: Pixels) -> bytes:
    return _encode(pixels, "PNG", compress_level=1)


def to_jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    return _encode(pixels, "JPEG", quality=quality)


def shrink(pixels: Pixels, max_side: int) -> Pixels:
    image = Image.fromarray(pixels)
    image.thumbnail((max_side, max_side))
    return np.asarray(image)


def png_uri(pixels: Pixels) -> str:
    return "data:image/png;base64," + base64.b64encode(to_png(pixels)).decode()


def thumbnail_uri(pixels: Pixels, max_side: int = 320) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(shrink(pixels, max_side))).decode()


def _encode(pixels: Pixels, file_format: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, file_format, **options)
    return buffer.getvalue()
