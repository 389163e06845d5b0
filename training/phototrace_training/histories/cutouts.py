"""Choosing a part of a photo as a person would, and pasting it into another."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

from phototrace.images import Pixels
from phototrace_training.histories.chance import Chance
from phototrace_training.histories.tone_edits import to_pixels

SEGMENT_SIDE = 112


@dataclass(frozen=True)
class Cutout:
    pixels: Pixels
    mask: np.ndarray
    """Same height and width, 0 or 255."""


def select(pixels: Pixels, chance: Chance, share: float) -> np.ndarray:
    """A mask of about `share` of the image: an object's outline, a lasso, an ellipse or a rectangle."""
    height, width = pixels.shape[:2]
    stretch = chance.spread(0.6, 1.6)
    across, down = (
        min(0.47 * side, math.sqrt(share * width * height / 3) * k)
        for side, k in ((width, stretch), (height, 1 / stretch))
    )
    centre = _busy_place(pixels, chance, across, down)
    shape = chance.weighted({"object": 5, "lasso": 3, "ellipse": 1, "rectangle": 1})
    corners = {"rectangle": 4, "lasso": chance.randint(3, 24)}.get(shape, 48)
    turns = (np.arange(corners) + 0.5) * math.tau / corners
    reach = chance.arrays().uniform(chance.uniform(0.6, 0.9), 1.1, corners) if shape == "lasso" else 1
    outline = np.stack([centre[0] + across * reach * np.cos(turns), centre[1] + down * reach * np.sin(turns)], 1)
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline.astype(np.int32)], 255)
    return _snap_to_edges(pixels, mask) if shape == "object" else mask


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


def _snap_to_edges(pixels: Pixels, rough: np.ndarray) -> np.ndarray:
    """The colour segments that lie mostly inside the rough mask."""
    size = pixels.shape[1], pixels.shape[0]
    small_size = [max(8, round(side * SEGMENT_SIDE / max(size))) for side in size]
    segments = felzenszwalb(cv2.resize(pixels, small_size, interpolation=cv2.INTER_AREA), scale=120, min_size=10)
    inside = np.bincount(segments.ravel(), cv2.resize(rough, small_size).ravel() / 255) / np.bincount(segments.ravel())
    chosen = cv2.morphologyEx(np.uint8(inside[segments] > 0.5) * np.uint8(255), cv2.MORPH_CLOSE, np.ones((3, 3)))
    mask = np.uint8(
        cv2.resize(cv2.GaussianBlur(chosen, (3, 3), 0.6), size, interpolation=cv2.INTER_CUBIC) > 127
    ) * np.uint8(255)
    return mask if cv2.countNonZero(mask) > 0.3 * cv2.countNonZero(rough) else rough


def cut(pixels: Pixels, chance: Chance) -> Cutout:
    mask = select(pixels, chance, chance.spread(0.015, 0.3))
    x, y, width, height = cv2.boundingRect(mask)
    window = slice(max(0, y - 4), y + height + 4), slice(max(0, x - 4), x + width + 4)
    return Cutout(pixels[window], mask[window])


def paste(host: Pixels, piece: Cutout, chance: Chance) -> Pixels:
    """Anywhere in the host: as it is, or scaled, turned, mirrored, feathered and matched in colour."""
    height, width = host.shape[:2]
    rows, columns = piece.mask.shape
    zoom = min(1 if chance.happens(0.4) else chance.spread(0.45, 1.5), 0.8 * width / columns, 0.8 * height / rows)
    turn = chance.signed(2, 35) if chance.happens(0.35) else 0
    pixels, mask = (
        (cv2.flip(piece.pixels, 1), cv2.flip(piece.mask, 1)) if chance.happens(0.15) else (piece.pixels, piece.mask)
    )
    if zoom < 0.85:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.35 / zoom)
    matrix = cv2.getRotationMatrix2D((columns // 2, rows // 2), turn, zoom)
    for axis, (side, extent) in enumerate(((width, columns), (height, rows))):
        matrix[axis, 2] += round(chance.uniform(zoom * extent / 2, side - zoom * extent / 2)) - extent // 2
    layer = cv2.warpAffine(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(mask, matrix, (width, height))
    if chance.happens(0.3):
        shift = (np.array(cv2.mean(host, mask)) - cv2.mean(layer, mask))[:3] * chance.uniform(0.1, 0.6)
        layer = to_pixels(layer + shift.astype(np.float32))
    return blend(host, layer, mask, chance)


def blend(under: Pixels, over: Pixels, mask: np.ndarray, chance: Chance) -> Pixels:
    alpha = mask.astype(np.float32) / 255
    if chance.happens(0.7):
        alpha = cv2.GaussianBlur(alpha, (0, 0), chance.spread(0.5, 3))
    return cv2.blendLinear(over, under, alpha, 1 - alpha)
