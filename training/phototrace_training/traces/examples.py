"""Batches of photos, each beside a forgery of itself, so that only the forgery tells the two apart."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from torch.utils.data import Dataset

from phototrace.images import ImageFile, Photo, Pixels, load_photo
from phototrace.models.backbone import PATCH, resized
from phototrace.traces.heatmaps import KINDS
from phototrace_training.edits import forgeries, geometry_edits
from phototrace_training.edits.catalogue import OPERATIONS
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.edits.saving import save

PHOTO_SIDE = 1024
PATCHES = (400, 800)
LOOKS = ("brightness", "contrast", "gamma", "saturation", "filter", "grayscale", "sharpen", "blur", "noise")
FORGERIES = {"remove": 36, "add": 22, "replace": 14, "transplant": 8, "clone": 5, "redraw": 15}


class ForgeryBatches(Dataset):
    """Item `n` is the same whoever makes it: pixels (2 * pairs, height, width, 3) and labels (.., KINDS, rows, columns)."""

    def __init__(self, photos: Sequence[ImageFile], materials: Path | None, pairs: int, seed: str) -> None:
        self.photos, self.materials, self.pairs, self.seed = photos, materials, pairs, seed

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        chance = Chance(f"{self.seed}/{step}")
        shape, patches = chance.choice((0.7, 1, 1.33, 1.33, 1.5, 1.8)), chance.uniform(*PATCHES)
        grid = round(math.sqrt(patches * shape)), round(math.sqrt(patches / shape))
        pixels, labels = zip(*(one for _ in range(self.pairs) for one in self._pair(grid, chance)), strict=True)
        return np.stack(pixels), np.stack(labels)

    def _pair(self, grid: tuple[int, int], chance: Chance) -> list[tuple[Pixels, np.ndarray]]:
        host, donor = (self._material(file, grid, chance) for file in chance.sample(self.photos, 2))
        forged, labels = host.pixels, np.zeros((len(KINDS), grid[1], grid[0]), np.float32)
        kind = chance.weighted(FORGERIES)
        if kind == "redraw" and host.redrawn is not None:
            forged, labels[KINDS.index("redrawn")] = host.redrawn, 1
        else:
            forged, mask = _forge(kind, host, donor, chance)
            labels[KINDS.index("filled" if kind == "remove" else "pasted")] = resized(mask, grid) / 255
        look, seed = OPERATIONS[chance.choice(LOOKS)].apply if chance.happens(0.25) else None, chance.random()
        both = [look(one, Chance(seed)) if look else one for one in (host.pixels, forged)]
        size = grid[0] * PATCH, grid[1] * PATCH
        return [(resized(_posted(one, chance), size), y) for one, y in zip(both, (0 * labels, labels), strict=True)]

    def _material(self, file: ImageFile, grid: tuple[int, int], chance: Chance) -> Material:
        """A part of the photo with the grid's shape, at a size that an editor might work at."""
        material = Material.of(_photo(file), self.materials, chance)
        height, width = material.objects.shape
        cell = min(width / grid[0], height / grid[1]) * (1 - 0.5 * chance.random() ** 2)
        columns, rows = int(cell * grid[0]), int(cell * grid[1])
        top, left = chance.randint(0, height - rows), chance.randint(0, width - columns)
        working = min(max(cell, PATCH), PATCH * chance.uniform(1, 1.6))
        size = round(working * grid[0]), round(working * grid[1])
        material = material.framed(np.s_[top : top + rows, left : left + columns], size, chance.happens(0.5))
        return material.recoloured(OPERATIONS[chance.choice(LOOKS)].apply, chance) if chance.happens(0.4) else material


def _forge(kind: str, host: Material, donor: Material, chance: Chance) -> forgeries.Forged:
    if kind == "remove":
        return forgeries.remove(host, chance)
    forge = {"replace": forgeries.replace, "transplant": forgeries.transplant}.get(kind, forgeries.add)
    return forge(host, host if kind == "clone" else donor, chance)


def _posted(pixels: Pixels, chance: Chance) -> Pixels:
    if chance.happens(0.35):
        pixels = geometry_edits.resize(pixels, chance, chance.uniform(0.55, 1))
    return save(pixels, chance, lossy=True).pixels() if chance.happens(0.85) else pixels


@lru_cache(500)
def _photo(file: ImageFile) -> Photo:
    return load_photo(file, PHOTO_SIDE)
