"""Training photos, decoded once and stored with their keypoints where every worker can read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
from numpy.random import Generator
from safetensors import safe_open

from phototrace.errors import InputError
from phototrace.images import ImageFile, Pixels, Skipped, try_load_photo
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.outputs import write_output
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.provenance.patches import Points, keypoints

MAX_SIDE = 1024
KEYPOINTS = 500
WINDOW = 112
"""The side of the area that is edited round a keypoint: enough to fill a patch after shrinking or turning."""
LEAST_PHOTOS = 4


@dataclass(frozen=True)
class PhotoSplit:
    training: tuple[Path, ...]
    validation: tuple[Path, ...]


def prepare_photos(
    files: Sequence[ImageFile], cache: Path, progress: Progress = silent
) -> tuple[list[Path], list[Skipped]]:
    """Copies of one file count once, so that none lands on both sides of a split."""
    results = map_threads(lambda file: _prepare(file, cache), files, "Finding keypoints", progress)
    prepared = sorted({result for result in results if isinstance(result, Path)})
    return prepared, [result for result in results if isinstance(result, Skipped)]


def split_photos(prepared: Sequence[Path], validation_share: float) -> PhotoSplit:
    """By content hash, so that runs with different seeds are validated alike."""
    if len(prepared) < LEAST_PHOTOS:
        raise InputError(f"training needs at least {LEAST_PHOTOS} different usable photos, and found {len(prepared)}")
    ordered = tuple(sorted(prepared))
    held = min(max(2, round(len(ordered) * validation_share)), len(ordered) - 2)
    return PhotoSplit(training=ordered[held:], validation=ordered[:held])


def random_window(photo: Path, random: Generator) -> tuple[Pixels, Points]:
    """The pixels round one of the photo's keypoints, and that keypoint's place in them."""
    with safe_open(photo, "np") as stored:
        points = stored.get_tensor("points")
        point = points[random.integers(len(points))]
        x, y = map(int, np.ceil(point))
        window = stored.get_slice("padded")[y : y + WINDOW, x : x + WINDOW]
    return window, (point - (x, y) + WINDOW // 2)[None].astype(np.float32)


def _prepare(file: ImageFile, cache: Path) -> Path | Skipped:
    try:
        path = cache / f"{file.sha256()}.safetensors"
    except OSError as error:
        return Skipped(file=file.name, reason=f"cannot be opened: {error.strerror}")
    if path.exists():
        return path
    photo = try_load_photo(file, MAX_SIDE)
    if isinstance(photo, Skipped):
        return photo
    if not photo.has_detail:
        return Skipped(file=file.name, reason=TOO_LITTLE_DETAIL)
    padded = cv2.copyMakeBorder(photo.pixels, *[WINDOW // 2] * 4, cv2.BORDER_REFLECT)
    write_output(path, safetensors.numpy.save({"padded": padded, "points": keypoints(photo.pixels, KEYPOINTS)}))
    return path
