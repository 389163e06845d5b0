"""One image, prepared once for all its comparisons."""

import math
import threading
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from phototrace.images import Box, Photo
from phototrace.matching import keypoints
from phototrace.matching.geometry import Homography, Size, inverse, project, resizing, size_of
from phototrace.matching.keypoints import Keypoints, PointMatch

CLOSE_PIXELS = 700_000
VIEW_PIXELS = 130_000
THUMB_PIXELS = 36_000
GLANCE_PIXELS = 34_000
MOST_KEYPOINTS, MOST_FINE_KEYPOINTS = 400, 1200
MIN_SIDE = 24
DARK = 80

Features = dict[str, float]
"""Named `kind.what`; the kinds are what an ablation leaves out."""


@dataclass(frozen=True)
class Level:
    """The image at one size. Positions without a level are in the photo's own pixels."""

    image: np.ndarray
    matrix: Homography
    """From the photo's pixels to this level's."""

    @property
    def size(self) -> Size:
        return size_of(self.image)

    def to(self, other: Level, between: Homography) -> Homography:
        """From this level to another image's, given the homography between the two photos."""
        return other.matrix @ between @ inverse(self.matrix)


@dataclass(frozen=True)
class KeypointView:
    view: np.ndarray
    keypoints: Keypoints
    matrix: Homography
    """From the photo's pixels to the view's."""

    def match(self, target: KeypointView, min_inliers: int = 5) -> PointMatch | None:
        """In the two photos' own pixels."""
        matched = keypoints.match(self.keypoints, target.keypoints, min_inliers)
        return matched and matched.moved(inverse(self.matrix), inverse(target.matrix))


class Pyramid:
    def __init__(self, photo: Photo, negated: bool = False) -> None:
        """A negative is `negated`, so that it can be compared with the other versions of its photo."""
        self.photo = photo = replace(photo, pixels=255 - photo.pixels) if negated else photo
        self.negated = negated
        self.size = size_of(photo.pixels)
        self.full = Level(photo.pixels, np.eye(3))
        self.view = self._resized(photo.pixels, min(VIEW_PIXELS, max(THUMB_PIXELS * 1.5, math.prod(self.size))))
        thumb = self._resized(self.view.image, THUMB_PIXELS)
        self.thumb = Level(cv2.GaussianBlur(thumb.image, (5, 5), 0.7), thumb.matrix)
        self.thumb_grey = grey(self.thumb.image).astype(np.float32)
        self.edges = edge_strength(self.thumb_grey)
        self.texture = cv2.cornerMinEigenVal(self.thumb_grey, 5)
        """High where the thumbnail varies both ways; low on flat fill, and on the streaks of a smeared edge."""
        self.coarse = _keypoints(self._resized(grey(self.view.image), GLANCE_PIXELS), MOST_KEYPOINTS)
        self.features = _own_features(self)
        self._fine: KeypointView | None = None
        self._finding = threading.Lock()

    @property
    def fine(self) -> KeypointView:
        """Enough to find a small piece by. They cost three times as much, and few images need them."""
        with self._finding:
            self._fine = self._fine or _keypoints(Level(grey(self.view.image), self.view.matrix), MOST_FINE_KEYPOINTS)
            return self._fine

    @cached_property
    def close(self) -> Level:
        """Grey, and large enough to show the texture of a small piece."""
        return self._resized(grey(self.full.image), min(CLOSE_PIXELS, math.prod(self.size)))

    def _resized(self, image: np.ndarray, pixels: float) -> Level:
        factor = math.sqrt(pixels / math.prod(self.size))
        size = max(MIN_SIDE, round(self.size[0] * factor)), max(MIN_SIDE, round(self.size[1] * factor))
        while (
            image.shape[1] >= 4 * size[0]
            and image.shape[0] >= 4 * size[1]
            and not image.shape[0] % 2
            and not image.shape[1] % 2
        ):
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # Halving is far quicker.
        method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC
        return Level(cv2.resize(image, size, interpolation=method), resizing(self.size, size))

    @property
    def to_original(self) -> Homography:
        return resizing(self.size, (self.photo.width, self.photo.height))

    def outline_of(self, points: np.ndarray) -> np.ndarray:
        """A thumbnail mask round some points of the photo."""
        hull = cv2.convexHull(np.rint(project(self.thumb.matrix, points)).astype(np.int32))
        return cv2.dilate(
            cv2.fillConvexPoly(np.zeros(self.thumb_grey.shape, np.uint8), hull, 1), np.ones((5, 5), np.uint8)
        )

    def box_of(self, mask: np.ndarray) -> Box | None:
        """A thumbnail mask's bounds in the full-size image."""
        x, y, width, height = cv2.boundingRect(mask)
        if not width:
            return None
        on_thumb = np.array([(x, y), (x + width, y + height)]) - 0.5
        bounds = project(self.to_original @ inverse(self.thumb.matrix), on_thumb) + 0.5
        return Box.from_corners(*bounds.ravel())


def _keypoints(level: Level, most: int) -> KeypointView:
    view = brightened(level.image)
    return KeypointView(view, keypoints.detect(view, most), level.matrix)


def brightened(view: np.ndarray) -> np.ndarray:
    """A very dark grey picture brought up to ordinary levels, where thresholds on contrast hold. Others as they are."""
    highlights = float(np.quantile(view[::4, ::4], 0.99))
    return cv2.convertScaleAbs(view, alpha=2 * DARK / max(highlights, 10)) if highlights < DARK else view


def grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(image, cv2.CV_32F, 0, 1, scale=1 / 8)


def edge_strength(image: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*slopes(image))


def log(value: float, floor: float) -> float:
    """A logarithm that flattens out below `floor`, where differences stop meaning anything."""
    return math.log(max(float(value), 0.0) + floor)


def _own_features(pyramid: Pyramid) -> Features:
    """What an untouched photo tends to look like, and what an edit tends to leave."""
    pixels, compression = pyramid.photo.pixels, pyramid.photo.compression
    stride = max(1, round(math.sqrt(math.prod(pyramid.size) / 100_000)))
    counts = cv2.calcHist([np.ascontiguousarray(pixels[::stride, ::stride, 1])], [0], None, [256], [0, 256]).ravel()
    counts /= counts.sum()
    dark, middle, bright = np.searchsorted(np.cumsum(counts), (0.005, 0.5, 0.995)) / 255
    steps = compression.steps if compression.steps is not None else np.ones((8, 8))
    return {
        "encoding.lossy": compression.lossy,
        "encoding.jpeg": compression.steps is not None,
        "encoding.halved_colour": compression.halved_colour,
        "encoding.step": math.log(steps[:4, :4].mean()),
        "tone.dark": dark,
        "tone.middle": middle,
        "tone.bright": bright,
        "tone.black": log(counts[:2].sum(), 1e-3),
        "tone.white": log(counts[254:].sum(), 1e-3),
        "tone.comb": log(np.abs(np.diff(counts[4:-4], 2)).sum(), 1e-2),
        "tone.saturation": log(cv2.mean(cv2.cvtColor(pyramid.thumb.image, cv2.COLOR_RGB2HSV))[1], 1),
    }
