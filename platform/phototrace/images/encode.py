"""Pixels as files and page-ready addresses. Evidence is PNG; only thumbnails may be JPEG."""

import base64
import io

import cv2
from PIL import Image

from phototrace.images.photo import Pixels


def to_png(pixels: Pixels) -> bytes:
    """OpenCV's encoder takes half the time of Pillow's."""
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def to_jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


def shrink(pixels: Pixels, max_side: int) -> Pixels:
    scale = min(1.0, max_side / max(pixels.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def png_uri(pixels: Pixels) -> str:
    return "data:image/png;base64," + base64.b64encode(to_png(pixels)).decode()


def thumbnail_uri(pixels: Pixels, max_side: int = 320) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(shrink(pixels, max_side))).decode()
