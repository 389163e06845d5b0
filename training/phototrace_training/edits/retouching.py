"""Edits to one part of a picture."""

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace_training.edits import cutouts, tone_edits
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.fills import fill


def clone(pixels: Pixels, chance: Chance) -> Pixels:
    if chance.happens(0.5):
        return cutouts.paste(pixels, cutouts.cut(pixels, chance), chance)
    shift = [round(side * chance.signed(0.03, 0.4)) for side in pixels.shape[:2]]
    moved, mask = (
        np.roll(x, shift, (0, 1)) for x in (pixels, cutouts.select(pixels, chance, chance.spread(0.003, 0.08)))
    )
    return cutouts.blend(pixels, moved, mask, chance)


def redact(pixels: Pixels, chance: Chance) -> Pixels:
    """Blur, pixelate or black out."""
    height, width = pixels.shape[:2]
    rows, columns = (max(8, int(side * chance.spread(0.08, 0.38))) for side in (height, width))
    top, left = chance.randint(0, height - rows), chance.randint(0, width - columns)
    result = pixels.copy()
    window = result[top : top + rows, left : left + columns]
    style = chance.weighted({"blur": 5, "pixelate": 3, "fill": 2})
    if style == "blur":
        window[:] = cv2.GaussianBlur(window, (0, 0), chance.spread(3, 14))
    elif style == "pixelate":
        cell = chance.randint(6, 18)
        cells = cv2.resize(window, (columns // cell + 1, rows // cell + 1), interpolation=cv2.INTER_AREA)
        window[:] = cv2.resize(cells, (columns, rows), interpolation=cv2.INTER_NEAREST)
    else:
        window[:] = chance.colour()
    return result


def remove(pixels: Pixels, chance: Chance) -> Pixels:
    hole = cv2.dilate(cutouts.select(pixels, chance, chance.spread(0.005, 0.06)), np.ones((7, 7), np.uint8))
    return fill(pixels, hole, chance)


def liquify(pixels: Pixels, chance: Chance) -> Pixels:
    height, width = pixels.shape[:2]
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    across, down = columns - width * chance.uniform(0.25, 0.75), rows - height * chance.uniform(0.25, 0.75)
    reach = min(height, width) * chance.uniform(0.1, 0.25)
    pull = chance.signed(0.15, 0.45) * np.maximum(0, 1 - (across**2 + down**2) / reach**2) ** 2
    return cv2.remap(pixels, columns + pull * across, rows + pull * down, cv2.INTER_LINEAR)


def recolour(pixels: Pixels, chance: Chance) -> Pixels:
    changed = tone_edits.brightness(np.ascontiguousarray(pixels[..., chance.sample(range(3), 3)]), chance)
    return cutouts.blend(pixels, changed, cutouts.select(pixels, chance, chance.spread(0.02, 0.2)), chance)


def scribble(pixels: Pixels, chance: Chance) -> Pixels:
    """A ring or an arrow that points something out."""
    result, short = pixels.copy(), min(pixels.shape[:2])
    start, end = ((chance.randrange(pixels.shape[1]), chance.randrange(pixels.shape[0])) for _ in range(2))
    ink, weight = (
        chance.choice([(235, 20, 20), (255, 230, 0), chance.colour()]),
        max(2, short // chance.randint(50, 150)),
    )
    if chance.happens(0.5):
        return cv2.arrowedLine(result, start, end, ink, weight, cv2.LINE_AA)
    return cv2.circle(result, start, round(short * chance.uniform(0.07, 0.25)), ink, weight, cv2.LINE_AA)
