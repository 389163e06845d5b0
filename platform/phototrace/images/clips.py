"""An animation or a video as its distinct frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import cv2
import numpy as np
from PIL import Image

from phototrace.images.colour import is_flat
from phototrace.images.files import ImageFile
from phototrace.images.formats import UnreadableImageError, check_size, opened
from phototrace.images.load import decode_frame, frame_limit
from phototrace.images.photo import Photo, Pixels

MAX_EXAMINED = 600
UNSTATED_STEP = 5  # A video recorded in a browser does not say how long it is.
MAX_DISTINCT = 24
GRID = (32, 32)
NOISE = 10
SAME_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Frame:
    seconds: float
    """When it first shows."""
    pixels: Pixels = field(repr=False)


def distinct_frames(photo: Photo, max_side: int | None = None) -> list[Frame]:
    """The frames that differ most from each other, in order of time. A still has none."""
    kept: dict[Frame, np.ndarray] = {}
    for frame in frames_of(photo, max_side):
        cells = cv2.resize(frame.pixels, GRID, interpolation=cv2.INTER_AREA)
        if all(_changed_share(cells, other) > SAME_SHARE for other in kept.values()):
            kept[frame] = cells
        if len(kept) > MAX_DISTINCT:
            _, later = min(combinations(kept, 2), key=lambda pair: cv2.norm(kept[pair[0]], kept[pair[1]], cv2.NORM_L1))
            del kept[later]
    return list(kept)


def frames_of(photo: Photo, max_side: int | None = None) -> Iterator[Frame]:
    """Every frame that is not blank, or evenly spaced ones of a long clip. A damaged clip is read as far as it goes."""
    if not photo.is_clip:
        return
    try:
        with opened(photo.source) as image:
            yield from _frames(photo.source, image, max_side)
    except UnreadableImageError:
        return


def _frames(file: ImageFile, image: Image.Image, max_side: int | None) -> Iterator[Frame]:
    stated = getattr(image, "n_frames", 1)
    count = min(stated or math.inf, frame_limit(image))
    step, elapsed = math.ceil(count / MAX_EXAMINED) if stated else UNSTATED_STEP, 0.0
    for index in range(int(count)):
        image.seek(index)
        check_size(file, image)
        if index % step == 0 and not is_flat(rgb := decode_frame(file, image, max_side)[0]):
            yield Frame(round(image.info.get("seconds", elapsed), 3), np.asarray(rgb))
        if image.format != "VIDEO":
            image.load()  # WebP and AVIF give a frame's duration only once it is decoded.
            elapsed += image.info.get("duration", 0) / 1000


def _changed_share(a: np.ndarray, b: np.ndarray) -> float:
    return float((cv2.absdiff(a, b).max(axis=2) > NOISE).mean())
