"""What edits are made from: a photo, the outlines of its objects, and copies of it that an autoencoder drew."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from phototrace.images import Photo, Pixels
from phototrace_training.edits import cutouts
from phototrace_training.edits.chance import Chance


@dataclass(frozen=True)
class Material:
    pixels: Pixels
    objects: np.ndarray
    """Each pixel's object, numbered from 1. All 0 where none is known."""
    redrawn: Pixels | None = None

    @classmethod
    def of(cls, photo: Photo, folder: Path | None, chance: Chance) -> Material:
        """With whatever `phototrace synth materials` left for it in `folder`."""
        size, objects, redrawn = photo.pixels.shape[1::-1], np.zeros(photo.pixels.shape[:2], np.uint8), None
        if folder and (file := objects_file(folder, photo)).exists():
            objects = cv2.resize(cv2.imread(file, cv2.IMREAD_GRAYSCALE), size, interpolation=cv2.INTER_NEAREST_EXACT)
            if copies := sorted(file.parent.glob("redrawn-*.jpg")):
                redrawn = cv2.resize(cv2.imread(chance.choice(copies), cv2.IMREAD_COLOR_RGB), size)
        return cls(photo.pixels, objects, redrawn)

    def recoloured(self, edit: Callable[[Pixels, Chance], Pixels], chance: Chance) -> Material:
        seed = chance.random()
        redrawn = None if self.redrawn is None else edit(self.redrawn, Chance(seed))
        return Material(edit(self.pixels, Chance(seed)), self.objects, redrawn)

    def framed(self, window: tuple[slice, slice], size: tuple[int, int], mirrored: bool) -> Material:
        def moved(image: np.ndarray, method: int) -> np.ndarray:
            image = cv2.resize(image[window], size, interpolation=method)
            return cv2.flip(image, 1) if mirrored else image

        method = cv2.INTER_AREA if size[0] < self.pixels[window].shape[1] else cv2.INTER_CUBIC
        redrawn = None if self.redrawn is None else moved(self.redrawn, method)
        return Material(moved(self.pixels, method), moved(self.objects, cv2.INTER_NEAREST_EXACT), redrawn)

    def object(self, chance: Chance, least: float = 0.004, most: float = 0.5) -> np.ndarray:
        """A mask of an object whose share of the picture lies in this range, or else of a part picked by eye."""
        shares = np.bincount(self.objects[::2, ::2].ravel()) * 4 / self.objects.size
        if fitting := {at: share**0.5 for at, share in enumerate(shares) if at and least < share < most}:
            return cv2.medianBlur((self.objects == chance.weighted(fitting)).view(np.uint8) * np.uint8(255), 3)
        return cutouts.select(self.pixels, chance, chance.spread(max(least, 0.01), min(most, 0.3)))


def objects_file(folder: Path, photo: Photo) -> Path:
    return folder / photo.sha256[:32] / "objects.png"
