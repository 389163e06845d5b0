"""Local forgeries of a photo whose objects are known. Each gives the new pixels and a mask of what it made."""

import math

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace_training.edits import cutouts, tone_edits
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.fills import fill
from phototrace_training.edits.materials import Material

type Forged = tuple[Pixels, np.ndarray]


def remove(host: Material, chance: Chance) -> Forged:
    """An object painted out, or whatever lies under a few strokes of a wide brush."""
    hole = host.object(chance, most=0.3) if chance.happens(0.7) else _strokes(host.pixels, chance)
    hole = _grown(hole, chance.randint(2, 12))
    if chance.happens(0.25):
        hole = cv2.fillConvexPoly(hole, cv2.convexHull(cv2.findNonZero(hole)), 255) if hole.any() else hole
    return fill(host.pixels, hole, chance, host.redrawn if chance.happens(0.5) else None), hole


def add(host: Material, donor: Material, chance: Chance) -> Forged:
    """One of the donor's objects, set down anywhere."""
    placed = cutouts.place(host.pixels, _piece(donor, chance), chance)
    return _composited(host.pixels, placed, chance), placed.mask


def replace(host: Material, donor: Material, chance: Chance) -> Forged:
    """One of the donor's objects in the place of one of the host's, or of its top, as a head is swapped."""
    old = host.object(chance, most=0.35)
    x, y, width, height = cv2.boundingRect(old)
    if not width:
        return add(host, donor, chance)
    if height > 1.3 * width and chance.happens(0.5):
        height = width
        old[y + height :] = 0
    piece, size = _piece(donor, chance), host.pixels.shape[1::-1]
    rows, columns = piece.mask.shape
    zoom = min(2, math.sqrt(width * height / (rows * columns)) * chance.uniform(0.9, 1.3))
    matrix = np.array([[zoom, 0, x + (width - zoom * columns) / 2], [0, zoom, y + (height - zoom * rows) / 2]])
    sharp = cv2.GaussianBlur(piece.pixels, (0, 0), 0.35 / zoom) if zoom < 0.85 else piece.pixels
    layer = cv2.warpAffine(sharp, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    placed, hole = cutouts.Cutout(layer, cv2.warpAffine(piece.mask, matrix, size)), _grown(old, 3)
    if chance.happens(0.35):
        return _composited(host.pixels, placed, chance), placed.mask
    return _composited(fill(host.pixels, hole, chance, host.redrawn), placed, chance), placed.mask | hole


def transplant(subject: Material, scene: Material, chance: Chance) -> Forged:
    """The subject stays where it is, and its surroundings are replaced."""
    behind = scene.redrawn if scene.redrawn is not None and chance.happens(0.5) else scene.pixels
    behind = cv2.resize(behind, subject.pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    mask = subject.object(chance, least=0.06)
    return _composited(behind, cutouts.Cutout(subject.pixels, mask), chance, gentle=True), mask


def _piece(donor: Material, chance: Chance) -> cutouts.Cutout:
    pixels = donor.redrawn if donor.redrawn is not None and chance.happens(0.25) else donor.pixels
    mask = donor.object(chance, least=0.01)
    return cutouts.cut(pixels, chance, mask if chance.happens(0.92) else None)


def _composited(under: Pixels, placed: cutouts.Cutout, chance: Chance, gentle: bool = False) -> Pixels:
    """As a careful retoucher does it: no fringe, a soft edge, light and colour matched, and often a shadow."""
    layer, mask = placed.pixels, placed.mask
    if chance.happens(0.6):
        mask = cv2.erode(mask, np.ones((3, 3), np.uint8))
    if not gentle and chance.happens(0.6):
        around, inside = _grown(mask, 20) if chance.happens(0.5) else None, (mask > 127).view(np.uint8)
        (want, wanted_spread), (have, spread) = cv2.meanStdDev(under, mask=around), cv2.meanStdDev(layer, mask=inside)
        pull = chance.uniform(0.15, 0.7)
        gain = np.clip((wanted_spread.mean() + 5) / (spread.mean() + 5), 0.5, 1.5) ** pull
        layer = tone_edits.to_pixels(layer * np.float32(gain) + np.float32(have + pull * (want - have) - gain * have).T)
    if not gentle and chance.happens(0.2):
        layer = cv2.GaussianBlur(layer, (0, 0), chance.spread(0.4, 1))
    if chance.happens(0.25):
        shadow = cv2.blur(np.roll(mask, (chance.randint(2, 10), chance.randint(-8, 8)), (0, 1)), (15, 15))
        under = tone_edits.to_pixels(under * (1 - np.float32(chance.uniform(0.2, 0.5) / 255) * shadow[..., None]))
    feather = chance.spread(0.4, 1.3) if chance.happens(0.85) else chance.uniform(2, 5)
    alpha = cv2.GaussianBlur(mask.astype(np.float32) / 255, (0, 0), feather)
    return cv2.blendLinear(layer, under, alpha, 1 - alpha)


def _strokes(pixels: Pixels, chance: Chance) -> np.ndarray:
    mask, arrays = np.zeros(pixels.shape[:2], np.uint8), chance.arrays()
    size = np.array(mask.shape[::-1])
    for _ in range(chance.randint(1, 3)):
        path = arrays.uniform(0.15, 0.85, 2) + arrays.normal(0, 0.1, (chance.randint(2, 6), 2)).cumsum(0)
        width = round(size.min() * chance.uniform(0.04, 0.22))
        cv2.polylines(mask, [(np.clip(path, 0, 1) * size).astype(np.int32)], False, 255, width)
    return mask


def _grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1,) * 2))
