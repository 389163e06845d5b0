"""Choosing a part of a photo as a person would, and pasting it into another."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

from phototrace.images import Pixels
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.tone_edits import to_pixels

SEGMENT_SIDE = 112
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Cutout:
    pixels: Pixels
    mask: np.ndarray
    """Same height and width, 0 or 255."""


def select(pixels: Pixels, chance: Chance, share: float) -> np.ndarray:
    """A mask of about `share` of the image: an object's outline, a lasso, an ellipse or a rectangle."""
    shape = chance.weighted({"object": 6.5, "lasso": 2, "ellipse": 0.7, "rectangle": 0.8})
    if shape != "object":
        return _drawn(pixels, chance, share, shape)
    return _along_edges(pixels, [_drawn(pixels, chance, share, shape) for _ in range(chance.choice((1, 3, 6)))])


def _drawn(pixels: Pixels, chance: Chance, share: float, shape: str) -> np.ndarray:
    height, width = pixels.shape[:2]
    stretch = chance.spread(0.45, 1.8)
    across, down = (
        min(0.47 * side, math.sqrt(share * width * height / 3) * k)
        for side, k in ((width, stretch), (height, 1 / stretch))
    )
    centre = _busy_place(pixels, chance, across, down)
    corners = {"rectangle": 4, "lasso": chance.randint(3, 24)}.get(shape, 48)
    turns = (np.arange(corners) + 0.5) * math.tau / corners
    reach = chance.arrays().uniform(chance.uniform(0.6, 0.9), 1.1, corners) if shape == "lasso" else 1
    outline = np.stack([centre[0] + across * reach * np.cos(turns), centre[1] + down * reach * np.sin(turns)], 1)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [outline.astype(np.int32)], 255)


def _busy_place(pixels: Pixels, chance: Chance, across: float, down: float) -> tuple[float, float]:
    height, width = pixels.shape[:2]
    places = [
        (chance.uniform(across, width - across), chance.uniform(down, height - down))
        for _ in range(chance.choice((1, 3, 5)))
    ]
    return max(
        places,
        key=lambda p: pixels[
            int(p[1] - down) : int(p[1] + down) : 4, int(p[0] - across) : int(p[0] + across) : 4
        ].std(),
    )


def _along_edges(pixels: Pixels, roughs: list[np.ndarray]) -> np.ndarray:
    """The colour segments that lie mostly inside a rough mask; of several masks, the one with the clearest outline."""
    size = pixels.shape[1], pixels.shape[0]
    small_size = [max(8, round(side * SEGMENT_SIDE / max(size))) for side in size]
    small = cv2.resize(pixels, small_size, interpolation=cv2.INTER_AREA)
    segments = felzenszwalb(small, scale=120, min_size=10)
    contrast = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, NEIGHBOURS).max(2)

    def snapped(rough: np.ndarray) -> np.ndarray:
        shares = np.bincount(segments.ravel(), cv2.resize(rough, small_size).ravel() / 255)
        inside = (shares > 0.5 * np.bincount(segments.ravel()))[segments].view(np.uint8)
        return cv2.morphologyEx(inside, cv2.MORPH_CLOSE, NEIGHBOURS)

    def clearness(mask: np.ndarray) -> float:
        outline = contrast[cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, NEIGHBOURS) > 0]
        return float(np.quantile(outline, 0.3)) if cv2.erode(mask, NEIGHBOURS).any() and outline.size else -1

    chosen = max(map(snapped, roughs), key=clearness)
    if clearness(chosen) < 0:
        return roughs[0]
    seeds = 2 * cv2.erode(chosen, NEIGHBOURS) + 1 - cv2.dilate(chosen, NEIGHBOURS)
    basins = cv2.watershed(pixels, cv2.resize(seeds, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int32))
    return cv2.medianBlur((basins == 2).view(np.uint8) * np.uint8(255), 3)


def cut(pixels: Pixels, chance: Chance, mask: np.ndarray | None = None) -> Cutout:
    if mask is None or not mask.any():
        mask = select(pixels, chance, chance.spread(0.012, 0.3) if chance.happens(0.85) else chance.uniform(0.3, 0.6))
    x, y, width, height = cv2.boundingRect(mask)
    window = slice(max(0, y - 4), y + height + 4), slice(max(0, x - 4), x + width + 4)
    return Cutout(pixels[window], mask[window])


def paste(host: Pixels, piece: Cutout, chance: Chance) -> Pixels:
    placed = place(host, piece, chance)
    return blend(host, placed.pixels, placed.mask, chance)


def place(host: Pixels, piece: Cutout, chance: Chance) -> Cutout:
    """The piece in the host's frame: as it is, or scaled, turned, mirrored, matched in colour or cut by the edge."""
    height, width = host.shape[:2]
    rows, columns = piece.mask.shape
    zoom = min(1 if chance.happens(0.4) else chance.spread(0.35, 1.5), 0.8 * width / columns, 0.8 * height / rows)
    turn = chance.signed(2, 35) if chance.happens(0.3) else 0
    pixels, mask = piece.pixels, piece.mask
    if chance.happens(0.15):
        pixels, mask = cv2.flip(pixels, 1), cv2.flip(mask, 1)
    if zoom < 0.85:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.35 / zoom)
    matrix = cv2.getRotationMatrix2D((0, 0), turn, zoom)
    if zoom != 1 and chance.happens(0.25):
        matrix[:, 0] *= chance.spread(0.75, 1.3)
    inset = 0.2 if chance.happens(0.25) else 0.5
    centre = [
        round(chance.uniform(inset * zoom * n, side - inset * zoom * n))
        for side, n in ((width, columns), (height, rows))
    ]
    matrix[:, 2] = centre - matrix[:, :2] @ (columns // 2, rows // 2)
    layer = cv2.warpAffine(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(mask, matrix, (width, height))
    if chance.happens(0.25):
        shift = (np.array(cv2.mean(host, mask)) - cv2.mean(layer, mask))[:3] * chance.uniform(0.1, 0.6)
        layer = to_pixels(layer + shift.astype(np.float32))
    return Cutout(layer, mask)


def swap_band(host: Pixels, donor: Pixels, chance: Chance) -> Pixels:
    """A new sky or a new ground."""
    height, width = host.shape[:2]
    rough, rows = np.zeros((height, width), np.uint8), round(height * chance.uniform(0.15, 0.45))
    rough[slice(rows) if chance.happens(0.6) else slice(-rows, None)] = 255
    layer = cv2.resize(donor, (width, height), interpolation=cv2.INTER_CUBIC)
    return blend(host, layer, _along_edges(host, [rough]) if chance.happens(0.7) else rough, chance)


def blend(under: Pixels, over: Pixels, mask: np.ndarray, chance: Chance) -> Pixels:
    alpha = mask.astype(np.float32) / 255
    if chance.happens(0.7):
        alpha = cv2.GaussianBlur(alpha, (0, 0), chance.spread(0.5, 3))
    return cv2.blendLinear(over, under, alpha, 1 - alpha)
