"""Learning the search model: the directions in which keypoints differ most and edits move them least."""

from pathlib import Path

import cv2
import numpy as np
from scipy.linalg import eigh

from phototrace.errors import InputError
from phototrace.images import ImageFile, Photo, Pixels, find_images, try_load_photo
from phototrace.matching.geometry import Homography, project, resizing, size_of
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.retrieval.projection import AXES, SearchModel
from phototrace.retrieval.sketch import LOAD_SIDE, QUERY, STORED, find_keypoints, view_of
from phototrace_training.edits.catalogue import OPERATIONS
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.saving import save

EDITS = ("brightness", "contrast", "gamma", "blur", "sharpen", "noise", "filter")
MIN_PAIRS = 1000


def learn_search_model(photos: Path, most: int = 200, seed: int = 0, progress: Progress = silent) -> SearchModel:
    files = find_images(photos)
    files = Chance(seed).sample(files, min(most, len(files)))
    found = map_threads(lambda file: _pairs(file, Chance(f"{seed}/{file.name}")), files, "Editing photos", progress)
    pairs = np.concatenate([np.zeros((0, 2, 128)), *found])
    if len(pairs) < MIN_PAIRS:
        raise InputError(f"{photos} gave {len(pairs)} pairs of keypoints, and {MIN_PAIRS} are needed; add photos")
    return _discriminant(pairs)


def _pairs(file: ImageFile, chance: Chance) -> np.ndarray:
    """(n, 2, 128): the descriptors of keypoints that were found again after an edit."""
    photo = try_load_photo(file, LOAD_SIDE)
    if not isinstance(photo, Photo) or not photo.has_detail:
        return np.zeros((0, 2, 128))
    edited, warp = _edit(photo.pixels, chance)
    before, after = view_of(photo.pixels, STORED.pixels), view_of(edited, STORED.pixels)
    warp = resizing(size_of(edited), size_of(after)) @ warp @ resizing(size_of(before), size_of(photo.pixels))
    a, b = find_keypoints(before, STORED), find_keypoints(after, QUERY)
    places = project(warp, a.points)
    tips = project(warp, a.points + np.column_stack([a.frames.real, a.frames.imag])) - places
    near = np.linalg.norm(places[:, None] - b.points, axis=2) < 0.3 * np.abs(b.frames) + 0.5
    at_a, at_b = np.nonzero(near & (np.abs((tips @ (1, 1j))[:, None] / b.frames - 1) < 0.3))
    return np.stack([a[at_a].descriptors, b[at_b].descriptors], axis=1)


def _edit(pixels: Pixels, chance: Chance) -> tuple[Pixels, Homography]:
    width, height = size_of(pixels)
    warp = np.eye(3)
    warp[:2] = cv2.getRotationMatrix2D((width / 2, height / 2), chance.gauss(0, 10), chance.spread(0.7, 1.6))
    warp[0, 1] += chance.gauss(0, 0.07)
    pixels = cv2.warpAffine(pixels, warp[:2], (width, height), flags=cv2.INTER_CUBIC)
    for name in chance.sample(EDITS, 2):
        pixels = OPERATIONS[name].apply(pixels, chance)
    return save(pixels, chance, lossy=True).pixels(), warp


def _discriminant(pairs: np.ndarray) -> SearchModel:
    """Fisher's discriminant on each half, so that a mirror either keeps an axis or negates it."""
    every, moved = pairs.reshape(-1, 128), (pairs[:, 0] - pairs[:, 1]) / np.sqrt(2)
    mean, odd = every.mean(0), np.arange(128) >= 64
    mean[odd] = 0
    axes, noise = np.zeros((128, 128)), np.zeros(128)
    for half in (slice(0, 64), slice(64, 128)):
        within, total = (rows[:, half].T @ rows[:, half] / len(rows) for rows in (moved, every - mean))
        noise[half], axes[half, half] = eigh(within + 1e-6 * np.eye(64), total + 1e-6 * np.eye(64))
    steadiest = np.argsort(noise)[:AXES]
    handedness = steadiest[odd[steadiest]][0]
    order = [*steadiest[steadiest != handedness], handedness]
    centre, kept, spread = (values.astype(np.float32) for values in (mean, axes[:, order], np.sqrt(noise[order])))
    return SearchModel(centre, kept, spread, odd[order])
