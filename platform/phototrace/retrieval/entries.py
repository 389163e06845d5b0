"""Files on their way into a collection."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from phototrace.images import ImageFile, Skipped, check_header, try_load_photo
from phototrace.images.load import UnreadableImageError
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.sketch import LOAD_SIDE, Sketch

UPLOAD = b"upload/"


@dataclass(frozen=True)
class HashedFile:
    file: ImageFile
    stamp: str
    sha256: str

    @property
    def is_upload(self) -> bool:
        return not isinstance(self.file.content, Path)

    @property
    def location(self) -> bytes:
        """An absolute path, in bytes since not every path is text. An upload's is made of its hash and its name."""
        if isinstance(self.file.content, Path):
            return os.fsencode(self.file.content)
        return UPLOAD + f"{self.sha256}/{self.file.name}".encode(errors="backslashreplace")

    @staticmethod
    def name_at(location: bytes) -> str:
        return (location.split(b"/", 2)[2] if location.startswith(UPLOAD) else location).decode(
            errors="backslashreplace"
        )

    @staticmethod
    def path_at(location: bytes) -> Path | None:
        return None if location.startswith(UPLOAD) else Path(os.fsdecode(location))


@dataclass(frozen=True)
class SketchedImage:
    """All that is stored for one content."""

    sha256: str
    width: int
    height: int
    view: bytes = field(repr=False)
    points: bytes = field(repr=False)
    vector: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, sketch: Sketch, sha256: str, width: int, height: int) -> SketchedImage:
        packed = sketch.pack()
        return cls(sha256, width, height, packed.view, packed.points, sketch.vector())


def stamp_of(file: ImageFile) -> str:
    """Changes whenever the content could have. The change time counts, since tools put the modified time back."""
    try:
        status = file.content.stat() if isinstance(file.content, Path) else None
    except OSError:
        status = None
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}" if status else ""


def identify(file: ImageFile) -> HashedFile | Skipped:
    """The header is read first, so that the videos in an archive are not hashed."""
    stamp = stamp_of(file)
    try:
        check_header(file)
        return HashedFile(file, stamp, file.sha256())
    except UnreadableImageError as error:
        return Skipped(file=error.file, reason=error.reason)


def describe(entry: HashedFile, model: SearchModel) -> SketchedImage | Skipped:
    photo = try_load_photo(entry.file, LOAD_SIDE)
    if isinstance(photo, Skipped):
        return photo
    if photo.sha256 != entry.sha256:
        return Skipped(file=photo.file, reason="changed while it was being read")
    if not photo.has_detail:
        return Skipped(file=photo.file, reason=TOO_LITTLE_DETAIL)
    return SketchedImage.of(Sketch.of(photo.pixels, model), photo.sha256, photo.width, photo.height)
