"""Transformation-aware embeddings of the patches of several images, in one pass through the network."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from phototrace.images import ImageFile, Photo, Skipped, try_load_photo
from phototrace.models.embedder import Embedder, Vectors
from phototrace.provenance.build import PATCH_METHOD_SIDE
from phototrace.provenance.frames import Frames, frame_patches, keypoint_frames

DECIMALS = 5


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
    """One for each point, of length one."""


class Embeddings(BaseModel, frozen=True):
    images: list[EmbeddedImage]
    skipped: list[Skipped]


def embed_images(wanted: Sequence[tuple[ImageFile, int]], embedder: Embedder) -> list[EmbeddedImage | Skipped]:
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
        _describe(photo, embedder.id, frames[photo], next(vectors)) if isinstance(photo, Photo) else photo
        for photo in loaded
    ]


def _describe(photo: Photo, model: str, frames: Frames, vectors: Vectors) -> EmbeddedImage:
    return EmbeddedImage.model_construct(
        **{name: getattr(photo, name) for name in ("file", "sha256", "width", "height", "notes")},
        model=model,
        points=(frames[:, :, 2].astype(float) * photo.scale).round(1).tolist(),
        vectors=vectors.astype(float).round(DECIMALS).tolist(),
    )
