"""Small squares of two aligned images at full resolution. Their cost does not grow with the images' size."""

import math
from functools import cache

import cv2
import numpy as np

from phototrace.matching.geometry import Homography, inverse, project, size_of, zoom_of
from phototrace.matching.pyramid import Level, Pyramid

SUPERSAMPLE_FROM = 1.2


def choose_places(pyramid: Pyramid, allowed: np.ndarray, most: int) -> np.ndarray:
    """(n, 2) positions in the photo, spread over a thumbnail mask: the most textured spot in each cell of a grid."""
    x, y, width, height = cv2.boundingRect(allowed)
    if not width:
        return np.zeros((0, 2))
    cell = max(2, math.ceil(math.sqrt(cv2.countNonZero(allowed) / most)))
    window = slice(y, y + height), slice(x, x + width)
    appeal = (pyramid.texture[window] + 1) * allowed[window]
    appeal = cv2.copyMakeBorder(appeal, 0, -height % cell, 0, -width % cell, cv2.BORDER_CONSTANT, value=0)
    across = appeal.shape[1] // cell
    cells = appeal.reshape(-1, cell, across, cell).swapaxes(1, 2).reshape(-1, cell * cell)
    best = cells.argmax(1)
    strength = cells[np.arange(len(cells)), best]
    kept = np.argsort(-strength, kind="stable")[: min(most, int((strength > 0).sum()))]
    places = np.stack([x + kept % across * cell + best[kept] % cell, y + kept // across * cell + best[kept] // cell], 1)
    return project(inverse(pyramid.thumb.matrix), places.astype(np.float64))


def cut_tiles(image: np.ndarray, origins: np.ndarray, side: int) -> np.ndarray:
    """(n * side, side, 3): tiles stacked downwards, from whole-number origins that keep them inside the image."""
    return np.concatenate([image[y : y + side, x : x + side] for x, y in origins.tolist()])


def warp_tiles(source: Level, back: Homography, origins: np.ndarray, side: int, sharp: bool = False) -> np.ndarray:
    """What the source shows at the target's tiles; `back` runs from the target to the source's level."""
    whole = is_whole(back)
    shrink = 1 / zoom_of(inverse(back), size_of(source.image)) if sharp and not whole else 1
    density = min(3, math.ceil(shrink)) if shrink > SUPERSAMPLE_FROM else 1
    places = (_offsets(side, density) + origins.astype(np.float32).view(np.complex64)[..., None]).view(np.float32)
    places = project(back, places.reshape(-1, side * density, 2))
    method = cv2.INTER_NEAREST if whole else cv2.INTER_CUBIC if sharp and shrink < 1.7 else cv2.INTER_LINEAR
    tiles = cv2.remap(source.image, places, None, method, borderMode=cv2.BORDER_REPLICATE)
    return tiles if density == 1 else cv2.resize(tiles, (side, len(origins) * side), interpolation=cv2.INTER_AREA)


def is_whole(matrix: Homography) -> bool:
    """Whether pixels land exactly on pixels, as after a crop, a border, a mirror or a quarter turn."""
    return bool(np.abs(matrix - np.rint(matrix)).max() < 1e-9)


@cache
def _offsets(side: int, density: int) -> np.ndarray:
    steps = (np.arange(side * density) + 0.5) / density - 0.5
    return (steps + 1j * steps[:, None]).astype(np.complex64)
