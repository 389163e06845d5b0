"""Writing a folder of cases from a folder of photos."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from phototrace.errors import InputError
from phototrace.images import ImageFile, Photo, Pixels, find_images, try_load_photo
from phototrace.matching.geometry import size_of
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace_training.edits import geometry_edits, overlays
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.histories import stories
from phototrace_training.histories.history import History

MAX_SIDE = 2048
MIN_SIDE = 200
PAGES, DARK = 0.06, 0.05
"""The shares of originals that are pages of text, and that were taken in the dark."""


def make_cases(
    photos: Path,
    out: Path,
    cases: int,
    seed: int = 0,
    story: str | None = None,
    size: int | None = None,
    materials: Path | None = None,
    progress: Progress = silent,
) -> None:
    """Write `out/caseNNNNN/images` and `truth.json`. Finished cases are kept, so a second run resumes.

    `story` picks one kind of case in place of the mix; `size` makes families of that many images.
    """
    if story is not None and story not in stories.STORIES:
        raise InputError(f"no story named {story!r}; choose from {', '.join(stories.STORIES)}")
    if out.resolve().is_relative_to(photos.resolve()):
        raise InputError(f"write the cases outside {photos}, or they would be read as photos")
    files = find_images(photos)

    def make(number: int) -> None:
        folder = out / f"case{number:05}"
        if (folder / "truth.json").exists():
            return
        history = History(Chance(f"{seed}/{number}"))
        supply = _photo_supply(files, history.chance, photos, materials)
        if size:
            stories.family(history, supply.__next__, size)
        else:
            stories.STORIES[story or history.chance.weighted(stories.MIX)](history, supply.__next__)
        history.write(folder)

    map_threads(make, range(cases), "Making cases", progress)


def _photo_supply(files: list[ImageFile], chance: Chance, folder: Path, materials: Path | None) -> Iterator[Material]:
    """Photos for one case, none twice: a second use would be a link that the truth does not hold."""
    shrunk = chance.happens(0.55)
    if chance.happens(PAGES):
        yield Material(page := overlays.page(chance), np.zeros(page.shape[:2], np.uint8))
    for file in chance.sample(files, len(files)):
        photo = try_load_photo(file, MAX_SIDE)
        if isinstance(photo, Photo) and photo.has_detail and min(photo.pixels.shape[:2]) >= MIN_SIDE:
            whole, mirrored = Material.of(photo, materials, chance), chance.happens(0.5)
            pixels = _vary(cv2.flip(photo.pixels, 1) if mirrored else photo.pixels, chance, shrunk)
            yield Material(pixels, whole.framed(np.s_[:, :], size_of(pixels), mirrored).objects)
    raise InputError(f"{folder} needs more photos of at least {MIN_SIDE} pixels a side; twenty are enough")


def _vary(pixels: Pixels, chance: Chance, shrunk: bool) -> Pixels:
    """Originals come crisp or soft, small or large, and with or without an earlier JPEG grid."""
    if chance.happens(DARK):
        pixels = cv2.convertScaleAbs(pixels, alpha=chance.spread(0.07, 0.3))
    if shrunk:
        return geometry_edits.resize(pixels, chance, chance.uniform(0.55, 0.9))
    if chance.happens(0.12) and max(pixels.shape) < MAX_SIDE / 2:
        large = geometry_edits.resize(pixels, chance, chance.uniform(1.3, 2.4))
        grain = chance.arrays().standard_normal((*large.shape[:2], 1), np.float32) * chance.uniform(0.5, 2.5)
        return np.clip(large + grain, 0, 255).astype(np.uint8)
    return pixels
