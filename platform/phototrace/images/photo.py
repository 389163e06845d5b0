"""A decoded image and what is known about its file."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from phototrace.images.compression import Compression
from phototrace.images.files import ImageFile

type Pixels = NDArray[np.uint8]
"""Shape (height, width, 3), RGB."""

TOO_LITTLE_DETAIL = "too little detail"


class Metadata(BaseModel, frozen=True):
    """What the file claims about itself. It is shown to people and never used as evidence."""

    captured: datetime | None = None
    modified: datetime | None = None
    camera: str | None = None
    software: str | None = None


class Skipped(BaseModel, frozen=True):
    file: str
    reason: str


@dataclass(frozen=True, eq=False)
class Photo:
    source: ImageFile
    sha256: str
    pixels: Pixels = field(repr=False)
    """Upright, and smaller than `width` by `height` where the loader was given a `max_side`."""
    width: int
    height: int
    format: str
    metadata: Metadata
    notes: tuple[str, ...]
    """How the file was read, in words: the frame used, the background behind transparency and so on."""
    compression: Compression
    is_clip: bool = False
    """An animation or a video, of which `pixels` is the first frame with detail."""

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def scale(self) -> float:
        """Multiply a position in `pixels` by this to get the position in the full-size image."""
        return max(self.width, self.height) / max(self.pixels.shape[:2])

    @property
    def has_detail(self) -> bool:
        return TOO_LITTLE_DETAIL not in self.notes
