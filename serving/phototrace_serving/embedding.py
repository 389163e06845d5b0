"""Transformation-aware embeddings of the patches of several images, in one pass through the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_json

from phototrace.images import ImageFile, Photo, Skipped, try_load_photo
from phototrace.models.embedder import Embedder, Vectors
from phototrace.provenance.baselines.frames import Frames, frame_patches, keypoint_frames
from phototrace.provenance.build import PATCH_METHOD_SIDE

STEPS = 10_000
NUMERALS = np.array([f"{step / STEPS:7.4f}," for step in range(-STEPS, STEPS + 1)], "S8")


class EmbeddedImage(BaseModel, frozen=True):
    file: str
    sha256: str
    width: int
    height: int
    notes: tuple[str, ...]
    model: str
    """Vectors of different models cannot be compared."""
    points: list[list[float]]
    """Each patch's centre, as x and y in the upright image, strongest first."""
    vectors: list[list[float]]
    """One for each point, of length one, to four decimals."""


class Embeddings(BaseModel, frozen=True):
    images: list[EmbeddedImage]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Embedded:
    photo: Photo
    model: str
    frames: Frames
    vectors: Vectors

    def to_json(self) -> bytes:
        """As an `EmbeddedImage`."""
        facts = {name: getattr(self.photo, name) for name in ("file", "sha256", "width", "height", "notes")}
        points = (self.frames[:, :, 2].astype(float) * self.photo.scale).round(1).tolist()
        head = to_json(facts | {"model": self.model, "points": points})
        return b'%b,"vectors":%b}' % (head.removesuffix(b"}"), vectors_json(self.vectors))


def vectors_json(vectors: Vectors) -> bytes:
    """Each number is looked up: an encoder took a seventh as long to write them as the network to make them."""
    rows = NUMERALS[np.rint(vectors * STEPS).astype(np.intp) + STEPS]
    return b"[%b]" % b",".join(b"[%b]" % row.tobytes()[:-1] for row in rows)


def embed_images(wanted: Sequence[tuple[ImageFile, int]], embedder: Embedder) -> list[Embedded | Skipped]:
    """For each file and its number of patches, the embeddings or the reason why there are none."""
    loaded = [try_load_photo(file, PATCH_METHOD_SIDE) for file, _ in wanted]
    frames = {
        photo: keypoint_frames(photo.pixels, count)
        for photo, (_, count) in zip(loaded, wanted, strict=True)
        if isinstance(photo, Photo)
    }
    sampling = embedder.card.preprocessing.get("sampling", "aligned")
    patches = [frame_patches(photo.pixels, own, sampling) for photo, own in frames.items()]
    ends = np.cumsum([len(some) for some in patches])
    vectors = iter(np.split(embedder.embed(np.concatenate(patches)), ends) if patches else ())
    return [
        Embedded(photo, embedder.id, frames[photo], next(vectors)) if isinstance(photo, Photo) else photo
        for photo in loaded
    ]
