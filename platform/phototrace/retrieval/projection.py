"""The search model: a learned projection from RootSIFT to a few numbers that edits change least."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from phototrace.errors import UnavailableError
from phototrace.matching.keypoints import Keypoints

VERSION = 1
"""Raise it with any change to what is stored for an image. Collections are then rebuilt."""
KIND = "search"
SHIPPED = Path(__file__).with_name("projection.safetensors")
AXES = 48
LEVELS = 16
STEP = 0.335
"""In standard deviations: the even step that loses least of a normal variable in 16 levels."""


@dataclass(frozen=True, eq=False)
class SearchModel:
    """Axes come steadiest first, but for the last: it is the steadiest that a mirror negates, and tells handedness."""

    mean: np.ndarray
    """(128,)"""
    axes: np.ndarray
    """(128, AXES): each gives a variance of one."""
    noise: np.ndarray
    """(AXES,): how far an edit moves a keypoint along each axis."""
    odd: np.ndarray
    """(AXES,): whether a mirror negates the axis. It leaves the others as they are."""

    @cached_property
    def id(self) -> str:
        return f"search{VERSION}-{hashlib.sha256(self.mean.tobytes() + self.axes.tobytes()).hexdigest()[:12]}"

    def levels(self, keypoints: Keypoints) -> np.ndarray:
        """(n, AXES), from 0 to LEVELS - 1."""
        values = (keypoints.descriptors - self.mean) @ self.axes
        return np.clip(np.floor(values / STEP) + LEVELS // 2, 0, LEVELS - 1).astype(np.uint8)

    def values(self, levels: np.ndarray) -> np.ndarray:
        return (levels.astype(np.float32) - (LEVELS - 1) / 2) * STEP

    def descriptors(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The even and odd parts of unit vectors in which steady axes count for more."""
        vectors = self.values(levels) / self.noise
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors[:, ~self.odd], vectors[:, self.odd]

    def to_bytes(self) -> bytes:
        return save({field.name: np.ascontiguousarray(getattr(self, field.name)) for field in fields(self)})


def load_model(path: Path = SHIPPED) -> SearchModel:
    try:
        return _parse(path.read_bytes())
    except (OSError, SafetensorError, TypeError, ValueError) as error:
        raise UnavailableError(f"the search model {path} is missing or damaged: {error}") from error


@lru_cache(4)
def _parse(content: bytes) -> SearchModel:
    model = SearchModel(**load(content))
    shapes = [getattr(model, field.name).shape for field in fields(model)]
    if shapes != [(128,), (128, AXES), (AXES,), (AXES,)] or not np.isfinite(model.axes).all():
        raise ValueError("it does not hold a projection")
    return model
