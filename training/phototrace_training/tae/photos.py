"""Training photos, decoded once and stored with their keypoints where every worker can read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.random import Generator
from safetensors import safe_open

from phototrace.errors import InputError
from phototrace.images import ImageFile, Pixels, Skipped, try_load_photo
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.models.embedder import PATCH_SIDE
from phototrace.outputs import write_output
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.provenance.baselines.frames import Frames, Sampling, frame_steps, keypoint_frames

MAX_SIDE = 1024
KEYPOINTS = 500
LARGEST_STEP = 2
"""Keypoints whose patch spans more than 128 pixels are left out: they are few, and slow to edit."""
ALIGNED_REACH = 0.72
"""In patch sides from the keypoint: to a corner of the patch, which turns and grows with the picture."""
MARGIN = 4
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


def random_window(photo: Path, sampling: Sampling, random: Generator) -> tuple[Pixels, Frames]:
    """One of the photo's keypoints, in enough of its surroundings to fill its patch after turning or rescaling."""
    with safe_open(photo, "np") as stored:
        frames = stored.get_tensor("frames")
        frame = frames[[random.integers(len(frames))]]
        reach = PATCH_SIDE * (ALIGNED_REACH * frame_steps(frame)[0] if sampling == "aligned" else 1) + MARGIN
        pixels = stored.get_slice("pixels")
        size = pixels.get_shape()[1::-1]
        (left, top), (right, bottom) = (
            np.clip(frame[0, :, 2] + np.array([[-reach], [reach]]), 0, size).astype(int).tolist()
        )
        frame[0, :, 2] -= (left, top)
        return pixels[top:bottom, left:right], frame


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
    frames = keypoint_frames(photo.pixels, KEYPOINTS)
    steps = frame_steps(frames)
    frames = frames[steps <= max(LARGEST_STEP, float(steps.min()))]
    write_output(path, safetensors.numpy.save({"pixels": np.ascontiguousarray(photo.pixels), "frames": frames}))
    return path
