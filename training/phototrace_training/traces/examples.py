"""Batches of forged and untouched photos, as the backbone sees them. That is slow, so they are kept on disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from phototrace.images import ImageFile, Photo, Pixels, load_photo
from phototrace.models.backbone import PATCH, load_backbone, resized
from phototrace.outputs import write_output
from phototrace.traces.heatmaps import KINDS
from phototrace_training.edits import forgeries, geometry_edits
from phototrace_training.edits.catalogue import OPERATIONS
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.edits.redrawing import Generator
from phototrace_training.edits.saving import save as saved

PHOTO_SIDE = 1024
PATCHES = (340, 560)
LOOKS = ("brightness", "contrast", "gamma", "saturation", "filter", "grayscale", "sharpen", "blur", "noise")
FORGERIES = {"none": 20, "remove": 30, "add": 20, "replace": 13, "transplant": 7, "clone": 3, "redraw": 7}
SECOND_FORGERY = 0.3
DONOR_TRIES = 5


@dataclass(frozen=True)
class ForgeryBatches:
    """Batch `n` is the same whoever makes it."""

    photos: Sequence[ImageFile]
    materials: Path | None
    size: int
    cache: Path
    """Its name seeds the batches."""

    def __getitem__(self, number: int) -> dict[str, np.ndarray]:
        """`features` is (size, LAYERS, rows, columns, WIDTH), and `labels` is (size, KINDS, rows, columns)."""
        if not (file := self.cache / f"{number}.safetensors").exists():
            chance = Chance(f"{self.cache.name}/{number}")
            shape, patches = chance.choice((0.7, 1, 1.33, 1.33, 1.5, 1.8)), chance.uniform(*PATCHES)
            grid = round(math.sqrt(patches * shape)), round(math.sqrt(patches / shape))
            pictures, labels = zip(*(self._example(grid, chance) for _ in range(self.size)), strict=True)
            features = [load_backbone().describe(one, grid).layers.astype(np.float16) for one in pictures]
            write_output(file, save({"features": np.stack(features), "labels": np.stack(labels)}))
        return load_file(file)

    def _example(self, grid: tuple[int, int], chance: Chance) -> tuple[Pixels, np.ndarray]:
        host, labels = self._material(grid, chance), np.zeros((len(KINDS), grid[1], grid[0]), np.float32)
        pixels, kind = host.pixels, chance.weighted(FORGERIES)
        if kind == "redraw":
            pixels = Generator.draw(chance).redraw(pixels, chance) if host.redrawn is None else host.redrawn
            labels[KINDS.index("redrawn")] = 1
        elif kind != "none":
            for one in [kind, chance.choice(("remove", "add"))][
                : 1 + (chance.happens(SECOND_FORGERY) and kind != "transplant")
            ]:
                pixels, mask = self._forged(one, Material(pixels, host.objects, host.redrawn), grid, chance)
                labels *= 1 - (covered := resized(mask, grid) / np.float32(255))
                labels[KINDS.index("filled" if one == "remove" else "pasted")] += covered
        return _posted(pixels, chance), labels

    def _forged(self, kind: str, host: Material, grid: tuple[int, int], chance: Chance) -> forgeries.Forged:
        if kind == "remove":
            return forgeries.remove(host, chance)
        if kind == "clone":
            return forgeries.add(host, host, chance)
        for _ in range(DONOR_TRIES):
            if (donor := self._material(grid, chance)).objects.any():
                break
        if kind == "transplant":
            return forgeries.transplant(donor, host, chance)
        return (forgeries.add if kind == "add" else forgeries.replace)(host, donor, chance)

    def _material(self, grid: tuple[int, int], chance: Chance) -> Material:
        """A part of a photo with the grid's shape, at a size that an editor might work at."""
        material = Material.of(_photo(chance.choice(self.photos)), self.materials, chance)
        height, width = material.objects.shape
        cell = min(width / grid[0], height / grid[1]) * (1 - 0.45 * chance.random() ** 2)
        columns, rows = int(cell * grid[0]), int(cell * grid[1])
        top, left = chance.randint(0, height - rows), chance.randint(0, width - columns)
        working = min(max(cell, PATCH), PATCH * chance.uniform(1, 1.7))
        size = round(working * grid[0]), round(working * grid[1])
        material = material.framed(np.s_[top : top + rows, left : left + columns], size, chance.happens(0.5))
        return material.recoloured(OPERATIONS[chance.choice(LOOKS)].apply, chance) if chance.happens(0.3) else material


def _posted(pixels: Pixels, chance: Chance) -> Pixels:
    if chance.happens(0.25):
        pixels = OPERATIONS[chance.choice(LOOKS)].apply(pixels, chance)
    if chance.happens(0.3):
        pixels = geometry_edits.resize(pixels, chance, chance.uniform(0.55, 1))
    return saved(pixels, chance, lossy=True).pixels() if chance.happens(0.85) else pixels


@lru_cache(500)
def _photo(file: ImageFile) -> Photo:
    return load_photo(file, PHOTO_SIDE)
