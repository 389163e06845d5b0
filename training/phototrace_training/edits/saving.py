"""Saving a version through one of several encoders."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from phototrace.images import Pixels
from phototrace_training.edits.chance import Chance

FORMAT_WEIGHTS = {"jpg": 62, "png": 24, "webp": 13, "avif": 0.6, "gif": 0.4}


@dataclass(frozen=True)
class Saved:
    content: bytes
    suffix: str

    def pixels(self) -> Pixels:
        return np.asarray(Image.open(io.BytesIO(self.content)).convert("RGB"))


def save(pixels: Pixels, chance: Chance, lossy: bool = False, rough: bool = False) -> Saved:
    suffix = chance.weighted({"jpg": 8, "webp": 1} if lossy or rough else FORMAT_WEIGHTS)
    quality = chance.randint(35, 80) if rough or chance.happens(0.2 if lossy else 0.08) else chance.randint(72, 98)
    buffer, image = io.BytesIO(), Image.fromarray(pixels)
    if suffix == "jpg":
        colour = "4:4:4" if chance.happens(0.55 if quality >= 90 else 0.1) else "4:2:0"
        if chance.happens(0.15):
            image.save(buffer, "JPEG", qtables=_other_tables(quality, chance), subsampling=colour)
        else:
            image.save(buffer, "JPEG", quality=quality, subsampling=colour)
    elif suffix == "webp":
        image.save(buffer, "WEBP", quality=quality, method=chance.choice((1, 2, 4)))
    else:
        image.save(buffer, suffix, quality=quality, speed=10, max_threads=1, compress_level=1)
    return Saved(buffer.getvalue(), suffix)


def save_carefully(pixels: Pixels) -> Saved:
    """As an editor's highest quality does, which leaves next to no trace."""
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=98, subsampling="4:4:4")
    return Saved(buffer.getvalue(), "jpg")


def _other_tables(quality: int, chance: Chance) -> list[list[int]]:
    """Cameras and editors use tables of their own, flatter or steeper than libjpeg's."""
    frequency = np.add.outer(np.arange(8), np.arange(8)).ravel()
    steps = (100 - quality) * 0.28 * (1 + chance.uniform(0.1, 0.6) * frequency)
    return [np.clip(steps * factor, 1, 255).round().astype(int).tolist() for factor in (1, 1.4)]
