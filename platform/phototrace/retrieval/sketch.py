"""What a collection keeps of an image: a small grey view, its keypoints, and one vector for the whole."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace.matching import keypoints
from phototrace.matching.geometry import Size, size_of
from phototrace.matching.keypoints import Keypoints
from phototrace.retrieval.projection import AXES, SearchModel


@dataclass(frozen=True)
class Effort:
    pixels: int
    detected: int
    kept: int


STORED = Effort(pixels=100_000, detected=640, kept=440)
QUERY = Effort(pixels=100_000, detected=800, kept=700)
CLOSER = Effort(pixels=28_000, detected=300, kept=140)
FINER_PIXELS = 220_000
LOAD_SIDE = 800
MOST_ENLARGED = 1.5
LONGEST_VIEW_SIDE = 4000
MIN_CONTRAST = 0.01
CELL = 40
VIEW_BYTES = 10_000
VIEW_QUALITIES = (75, 55, 40, 28, 18, 10)
VECTOR_LENGTH = 32
SIZE_STEPS, ANGLE_STEPS, PLACE_STEPS = 16, 256, 16

POINT = np.dtype([("x", "<u2"), ("y", "<u2"), ("size", "u1"), ("angle", "u1"), ("levels", "u1", AXES // 2)])
_DOWN, _ACROSS = np.array(sorted(np.ndindex(8, 8), key=lambda at: math.hypot(*at))[1 : VECTOR_LENGTH + 1]).T


@dataclass(frozen=True)
class Packed:
    """A sketch as it is stored."""

    view: bytes
    points: bytes


@dataclass(frozen=True, eq=False)
class Sketch:
    picture: np.ndarray | bytes
    """The view, or its JPEG: most candidates are rejected by their keypoints, and theirs is never decoded."""
    table: np.ndarray
    """A POINT for each keypoint, in the view's pixels. The most useful come first."""
    model: SearchModel
    finer: np.ndarray | None = None
    """A query's larger view, for closer looks."""

    @classmethod
    def of(cls, pixels: Pixels, model: SearchModel) -> Sketch:
        return cls.of_view(view_of(pixels, STORED.pixels), model)

    @classmethod
    def of_query(cls, pixels: Pixels, model: SearchModel) -> Sketch:
        return replace(cls.of_view(view_of(pixels, QUERY.pixels), model, QUERY), finer=view_of(pixels, FINER_PIXELS))

    @classmethod
    def of_view(cls, view: np.ndarray, model: SearchModel, effort: Effort = STORED) -> Sketch:
        return cls(view, _table(find_keypoints(view, effort), model), model)

    @classmethod
    def unpack(cls, packed: Packed, model: SearchModel) -> Sketch:
        return cls(packed.view, np.frombuffer(packed.points, POINT), model)

    def closer(self, mask: np.ndarray) -> Sketch:
        """The same view with keypoints only under the mask, found afresh: faint and small ones too."""
        source = self.view if self.finer is None else self.finer
        mask = cv2.resize(mask, size_of(source), interpolation=cv2.INTER_NEAREST)
        x, y, width, height = cv2.boundingRect(mask)
        zoom = min(MOST_ENLARGED, math.sqrt(CLOSER.pixels / (width * height)))
        window = np.s_[y : y + height, x : x + width]
        view, inside = (
            cv2.resize(one[window], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC) for one in (source, mask)
        )
        found = keypoints.detect(view, CLOSER.detected, inside, MIN_CONTRAST / 2)[: CLOSER.kept]
        shrink = np.divide(self.size, size_of(source))
        points = ((found.points + 0.5) / zoom + (x, y)) * shrink - 0.5
        found = replace(found, points=points, frames=found.frames / zoom * shrink.mean())
        return replace(self, picture=self.view, table=_table(found, self.model))

    def pack(self) -> Packed:
        return Packed(encode_view(self.view), self.table.tobytes())

    @cached_property
    def view(self) -> np.ndarray:
        return decode_view(self.picture) if isinstance(self.picture, bytes) else self.picture

    @property
    def size(self) -> Size:
        return size_of(self.view)

    @cached_property
    def keypoints(self) -> Keypoints:
        points = np.column_stack([self.table["x"], self.table["y"]]).astype(np.float32) / PLACE_STEPS
        frames = frames_of(self.table["size"], self.table["angle"])
        return Keypoints(points, frames, *self.model.descriptors(levels_of(self.table)))

    def vector(self, mirrored: bool = False) -> np.ndarray:
        """The view's coarsest waves, as a unit vector. It finds pictures that are too smooth for keypoints."""
        waves = cv2.dct(cv2.resize(self.view, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32))
        vector = waves[_DOWN, _ACROSS] * np.hypot(_DOWN, _ACROSS) * (-1 if mirrored else 1) ** _ACROSS
        return vector / max(float(np.linalg.norm(vector)), 1e-6)


def view_of(pixels: Pixels, area: int) -> np.ndarray:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    zoom = min(math.sqrt(area / grey.size), MOST_ENLARGED, LONGEST_VIEW_SIDE / max(grey.shape))
    size = [max(1, round(side * zoom)) for side in size_of(grey)]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def encode_view(view: np.ndarray) -> bytes:
    for quality in VIEW_QUALITIES:
        _, encoded = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])
        if len(encoded) <= VIEW_BYTES:
            break
    return encoded.tobytes()


def decode_view(view: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(view, np.uint8), cv2.IMREAD_GRAYSCALE)


def find_keypoints(view: np.ndarray, effort: Effort) -> Keypoints:
    """Crowded cells wait their turn, so that a caption or a hedge cannot take every place."""
    found = keypoints.detect(view, effort.detected, min_contrast=MIN_CONTRAST)
    cells = (found.points // CELL) @ (1, LONGEST_VIEW_SIDE)
    stronger_in_cell = np.tril(cells == cells[:, None], -1).sum(1)
    wait = (np.arange(len(found)) + 100) * (stronger_in_cell + 2)
    return found[np.argsort(wait, kind="stable")[: effort.kept]]


def _table(found: Keypoints, model: SearchModel) -> np.ndarray:
    table, levels = np.zeros(len(found), POINT), model.levels(found)
    table["x"], table["y"] = np.rint(np.maximum(found.points, 0) * PLACE_STEPS).T
    table["size"] = np.clip(np.rint(np.log2(np.abs(found.frames)) * SIZE_STEPS), 0, 127)
    table["angle"] = np.rint(np.angle(found.frames) / math.tau * ANGLE_STEPS) % ANGLE_STEPS
    table["levels"] = levels[:, ::2] << 4 | levels[:, 1::2]
    return table


def levels_of(table: np.ndarray) -> np.ndarray:
    return np.stack([table["levels"] >> 4, table["levels"] & 15], axis=2).reshape(len(table), AXES)


def frames_of(size: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return (np.exp2(size / SIZE_STEPS) * np.exp(1j * math.tau / ANGLE_STEPS * angle)).astype(np.complex64)
