"""Painting a hole out as inpainting tools do: colours that meet the rim, under texture borrowed from round about."""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from phototrace.images import Pixels
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.tone_edits import to_pixels

TRIES = 24
RIM = np.ones((11, 11), np.uint8)


def fill(pixels: Pixels, hole: np.ndarray, chance: Chance, texture: Pixels | None = None) -> Pixels:
    """The picture with the hole painted out. `texture` is a redrawn copy to borrow from, in place of the picture."""
    x, y, width, height = cv2.boundingRect(hole)
    reach = max(24, width, height)
    window = np.s_[max(0, y - reach) : y + height + reach, max(0, x - reach) : x + width + reach]
    own, unknown = pixels[window], hole[window] > 0
    if unknown.all() or not unknown.any():
        return pixels
    source = _reflected(own if texture is None else texture[window], unknown)
    borrow = chance.weighted({_shifted: 3, _quilted: 4, _continued: 2, lambda source, *_: source: 1.5})
    layer = borrow(source, unknown, chance)
    if chance.happens(0.6):
        layer = wobble(layer, chance, chance.spread(1, 7), chance.spread(6, 40))
    detail = layer.astype(np.float32)
    if chance.happens(0.6):
        broad = _smoothed(detail, chance.spread(2, 16))
        detail = (detail - broad) * chance.uniform(0.4, 1.1) + broad * chance.choice((0, 0.5, 1))
    if chance.happens(0.35):
        detail = cv2.GaussianBlur(detail, (0, 0), chance.spread(0.4, 1.5))
    result = pixels.copy()
    result[window][unknown] = to_pixels(detail + _membrane(own - detail, unknown, chance))[unknown]
    return result


def wobble(pixels: Pixels, chance: Chance, amount: float, wavelength: float) -> Pixels:
    """Each part moved its own way by about `amount` pixels, as a generator that half remembers the shapes does."""
    height, width = pixels.shape[:2]
    moves = chance.arrays().standard_normal((int(height / wavelength) + 2, int(width / wavelength) + 2, 2), np.float32)
    places = cv2.resize(moves * amount, (width, height), interpolation=cv2.INTER_CUBIC)
    places[..., 0] += np.arange(width, dtype=np.float32)
    places[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _reflected(pixels: Pixels, unknown: np.ndarray) -> Pixels:
    """The surroundings mirrored into the hole, so that nothing of what is removed can be borrowed."""
    nearest = distance_transform_edt(unknown, return_distances=False, return_indices=True)[:, unknown]
    across = np.clip(2 * nearest - np.array(np.nonzero(unknown)), 0, np.array(unknown.shape)[:, None] - 1)
    result = pixels.copy()
    result[unknown] = pixels[*np.where(unknown[*across], nearest, across)]
    return result


def _shifted(source: Pixels, unknown: np.ndarray, chance: Chance, part: np.ndarray | None = None) -> Pixels:
    """Moved by whichever of a few shifts best continues the surroundings of the hole, or of a part of it."""
    _, _, width, height = cv2.boundingRect(unknown.view(np.uint8))
    inside = np.argwhere(unknown if part is None else part)
    probes = inside[:: len(inside) // 150 + 1]
    probes = np.clip(probes + chance.arrays().integers(-8, 9, probes.shape), 0, np.array(unknown.shape) - 1)
    shifts = chance.arrays().uniform(-1.3, 1.3, (TRIES, 2)) * (height + 10, width + 10)
    shifts[::2, 0] *= 0.03  # Scenes are mostly layered from top to bottom.
    there = np.clip(probes + shifts.astype(int)[:, None], 0, np.array(unknown.shape) - 1).transpose(2, 0, 1)
    errors = np.abs(source[*there].astype(np.float32) - source[*probes.T]).mean((1, 2)) + 60 * unknown[*there].mean(1)
    down, across = shifts[errors.argmin()].astype(int)
    matrix = np.float32([[1, 0, -across], [0, 1, -down]])
    return cv2.warpAffine(source, matrix, unknown.shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def _quilted(source: Pixels, unknown: np.ndarray, chance: Chance) -> Pixels:
    """Several patches, each from a place of its own, faded into each other."""
    result, inside = _shifted(source, unknown, chance), np.argwhere(unknown)
    for _ in range(chance.randint(2, 7)):
        row, column = inside[chance.randrange(len(inside))].tolist()
        radius = max(4, round(len(inside) ** 0.5 * chance.uniform(0.2, 0.5)))
        patch = cv2.circle(np.zeros(unknown.shape, np.float32), (column, row), radius, 1, -1)
        layer = _shifted(source, unknown, chance, (patch > 0) & unknown)
        patch = cv2.blur(patch, (chance.randint(3, radius + 3),) * 2)
        result = cv2.blendLinear(layer, result, patch, 1 - patch)
    return result


def _continued(source: Pixels, unknown: np.ndarray, chance: Chance) -> Pixels:
    """Rows carried straight across the hole, as horizons and kerbs are, under borrowed grain."""
    known, length = (~unknown).astype(np.float32), (int(unknown.sum(1).max()) * 2 + 3, chance.choice((1, 3)))
    rows = cv2.blur(source * known[..., None], length) / (cv2.blur(known, length)[..., None] + 1e-6)
    grain = _shifted(source, unknown, chance).astype(np.float32)
    return to_pixels(rows + grain - _smoothed(grain, chance.spread(1.5, 6)))


def _smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    box = (2 * round(sigma * 1.2) + 1,) * 2
    return cv2.blur(cv2.blur(values, box), box)


def _membrane(values: np.ndarray, unknown: np.ndarray, chance: Chance) -> np.ndarray:
    """The values on the hole's rim, spread smoothly over it."""
    weights = (cv2.dilate(unknown.view(np.uint8), RIM[: chance.randint(3, 7)]) > unknown).astype(np.float32)
    levels = [np.dstack([values * weights[..., None], weights])]
    while min(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    spread = levels.pop()
    for level in reversed(levels):
        spread = level + 0.25 * cv2.pyrUp(spread, dstsize=level.shape[1::-1])
    return spread[..., :3] / (spread[..., 3:] + 1e-20)
