"""The photographs inside a post, screenshot, meme or collage.

A panel is an upright rectangle with straight, sharp sides and photographic texture inside. An image is cut into
panels only if they hold nearly all of its texture, so a window or a screen within a photo is not one.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np

from phototrace.images import Box, Pixels
from phototrace.matching.panels_sides import FADING, SHORTEST_SIDE, find_rectangles

WORKING_PIXELS = 400_000
SMALLEST_SHARE = 0.025
LONGEST_TILE = 3.4
LEAST_TEXTURE, MOST_STRAY_TEXTURE, LEAST_INK = 0.03, 0.1, 0.004
"""Shares of an area."""
WIDEST_GUTTER = 0.06
MERE_BORDER = 0.45
"""A plain border or letterbox round more than this share of an image is an ordinary edit, and is left on."""
TRIM = 0.93
GUTTER_NOISE = 8
BLEED = 5
INWARD = np.array([1, 1, -1, -1])


def find_panels(pixels: Pixels) -> list[Box]:
    """Largest first, in these pixels, which may be grey. None for an ordinary picture or a page of text."""
    image = _reduced(pixels)
    height, width = image.shape[:2]
    if min(width, height) < 2 * SHORTEST_SIDE:
        return []
    whole, (boxes, grades) = np.array([0, 0, width, height]), find_rectangles(image)
    sizeable = (_area(boxes) > SMALLEST_SHARE * _area(whole)) & (_area(boxes) < _area(whole))
    if not (sizeable & (grades < FADING)).any():
        return []
    layout = _Layout(boxes[sizeable], grades[sizeable], *_texture_and_ink(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)))
    panels = layout.panels(whole)
    share = _area(panels).sum() / _area(whole)
    if len(panels) == 1 and share > MERE_BORDER and (share > TRIM or not layout.has_writing(whole, panels)):
        return []
    inset = (panels != whole) * INWARD  # The pixels along a side are a blend of photo and frame.
    scale = np.tile([pixels.shape[1] / width, pixels.shape[0] / height], 2)
    return sorted((Box.from_corners(*box) for box in (panels + inset) * scale), key=lambda box: -box.area)


def have_gutters(pixels: Pixels, panels: Sequence[Box]) -> bool:
    """Whether these are equal tiles with strips of one colour between them. Any other division could be a horizon,
    a pole or a window frame, until another image shows that it is not."""
    bounds, between = bounds_of(panels), np.ones(pixels.shape[:2], bool)
    for left, top, right, bottom in (np.array([one.corners for one in panels]) - 2 * INWARD).clip(0):
        between[top:bottom, left:right] = False
    window = slice(bounds.y, bounds.y + bounds.height), slice(bounds.x, bounds.x + bounds.width)
    gutters, areas = pixels[window][between[window]], [one.area for one in panels]
    is_even = len(gutters) >= min(bounds.width, bounds.height) and min(areas) > 0.9 * max(areas)
    return is_even and bool(np.quantile(np.abs(gutters - np.median(gutters, 0)), 0.8) < GUTTER_NOISE)


def bounds_of(boxes: Sequence[Box]) -> Box:
    corners = np.array([box.corners for box in boxes])
    return Box.from_corners(*corners[:, :2].min(0), *corners[:, 2:].max(0))


def is_graphic(pixels: Pixels) -> bool:
    """Text or drawing on flat colour, such as a form or a title card."""
    step = max(1, max(pixels.shape) // 100)
    if (cv2.absdiff(pixels[::step, :-2:step], pixels[::step, 2::step]) <= 2).mean() < 0.5:
        return False
    texture, ink = _texture_and_ink(cv2.cvtColor(_reduced(pixels), cv2.COLOR_RGB2GRAY))
    return bool(texture.mean() < SMALLEST_SHARE and ink.mean() > LEAST_INK)


def find_ink(grey: np.ndarray) -> np.ndarray:
    return _texture_and_ink(grey)[1].view(bool)


class _Layout:
    """Boxes are rows of left, top, right and bottom."""

    def __init__(self, boxes: np.ndarray, grades: np.ndarray, texture: np.ndarray, ink: np.ndarray) -> None:
        self.texture, self.ink, self.sums = texture, ink, cv2.integral(texture)
        textured = self._texture_in(boxes) > LEAST_TEXTURE * _area(boxes)
        self.boxes, self.grades = boxes[textured], grades[textured]
        self.panels_of = cache(lambda *outer: self.panels(np.array(outer)))

    def panels(self, outer: np.ndarray) -> np.ndarray:
        for parts in self._divisions(outer):
            if not self._hold_the_texture(parts, outer):
                continue
            found = np.vstack([self.panels_of(*part) for part in parts])
            photos = found[list(map(self._is_photo, found))] if len(found) > 1 else found
            if len(photos) and self._hold_the_texture(photos, outer):
                return photos
        return outer[None]

    def _divisions(self, outer: np.ndarray) -> Iterator[np.ndarray]:
        """Sets of rectangles within `outer` that do not overlap: two that fill it, then photos in a frame."""
        inside = ((self.boxes - outer) * INWARD >= 0).all(1) & (self.boxes != outer).any(1)
        grades = dict(zip(map(tuple, self.boxes[inside].tolist()), self.grades[inside].tolist(), strict=True))

        def is_deliberate(parts: np.ndarray) -> bool:
            """A pole or a door also cuts a photo in two, but seldom evenly or with a sharp edge from end to end."""
            ratios = _area(parts) / _area(parts).min()
            is_even = (np.abs(ratios / ratios.round() - 1) < 0.04).all() and ratios.max() < 3.2
            marks = [grades[tuple(part)] for part in parts.tolist()]
            return bool(is_even and min(marks) < FADING) or not any(marks)

        yield from [*filter(is_deliberate, _halvings(self.boxes[inside & (self.grades < 2 * FADING)], outer))][:3]
        for most_fading in range(3):
            boxes = self.boxes[inside & (self.grades // FADING <= most_fading)]
            parts = _without_overlaps(boxes, MOST_STRAY_TEXTURE / 2 * _area(boxes) - self._texture_in(boxes))
            held = self._texture_in(parts)
            parts = parts[(held > 0.15 * held.max(initial=0)) | (held > 0.3 * _area(parts))]
            if len(parts) and ((not most_fading and is_deliberate(parts)) or self.has_writing(outer, parts)):
                yield parts

    def has_writing(self, outer: np.ndarray, parts: np.ndarray) -> bool:
        """Round the parts and clear of them. Without it, what looks like a frame could be sky."""
        beside = self._beside(outer, parts)
        ink = self.ink.view(bool)
        least = max(
            LEAST_INK * max(np.count_nonzero(beside), _area(outer) / 2), np.count_nonzero(self.texture & beside)
        )
        if np.count_nonzero(ink & beside) <= least:
            return False
        _, marks, stats, _ = cv2.connectedComponentsWithStats(self.ink)
        sides, sizes = stats[:, 2:4], stats[:, 4].copy()
        span = (sides / (outer[2:] - outer[:2])).max(1)
        is_line = (sides.min(1) < 8) | (span > 0.97) | ((span > 0.3) & (sizes < sides.prod(1) / 4))
        is_upright_strip = sides[:, 1] > 4 * sides[:, 0]
        sizes[is_line | is_upright_strip] = 0  # The edges of a border or a letterbox.
        sizes[marks[~beside]] = sizes[0] = 0
        return bool(sizes.sum() > least)

    def _is_photo(self, box: np.ndarray) -> bool:
        """Rather than a sliver, or a heading with an avatar."""
        sides, texture = box[2:] - box[:2], self._texture_in(box)
        ink = self.ink[box[1] : box[3], box[0] : box[2]].sum()
        return bool(sides.max() < LONGEST_TILE * sides.min() and texture > min(0.7 * ink, 0.15 * _area(box)))

    def _hold_the_texture(self, parts: np.ndarray, outer: np.ndarray) -> bool:
        stray = np.count_nonzero(self.texture & self._beside(outer, parts))
        rest, texture = max(0, _area(outer) - _area(parts).sum()), self._texture_in(outer)
        is_slight = stray <= MOST_STRAY_TEXTURE / 4 * rest and stray < texture / 2  # An avatar beside a plain photo.
        return bool(is_slight or stray <= MOST_STRAY_TEXTURE * min(rest, texture))

    def _beside(self, outer: np.ndarray, parts: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.ink.shape, bool)
        mask[outer[1] : outer[3], outer[0] : outer[2]] = True
        for left, top, right, bottom in (parts - BLEED * INWARD).clip(0):
            mask[top:bottom, left:right] = False
        return mask

    def _texture_in(self, boxes: np.ndarray) -> np.ndarray:
        left, top, right, bottom = boxes.T
        return self.sums[bottom, right] - self.sums[top, right] - self.sums[bottom, left] + self.sums[top, left]


def _halvings(boxes: np.ndarray, outer: np.ndarray) -> list[np.ndarray]:
    """Pairs that fill `outer` but for a gutter, the most even first."""
    pairs = []
    for axis in (0, 1):
        first, second = (boxes[np.delete(boxes == outer, side, 1).all(1)] for side in (axis + 2, axis))
        gutters = second[None, :, axis] - first[:, None, axis + 2]
        fits = (gutters >= 0) & (gutters < WIDEST_GUTTER * (outer[axis + 2] - outer[axis]))
        pairs += [np.array([first[a], second[b]]) for a, b in np.argwhere(fits)]
    return sorted(pairs, key=lambda pair: -_area(pair).min())


def _without_overlaps(boxes: np.ndarray, costs: np.ndarray) -> np.ndarray:
    chosen, left = [], boxes[np.argsort(costs, kind="stable")]
    while len(left):
        chosen.append(best := left[0])
        left = left[(np.minimum(left[:, 2:], best[2:]) - np.maximum(left[:, :2], best[:2]) <= BLEED).any(1)]
    return np.array(chosen, int).reshape(-1, 4)


def _reduced(pixels: Pixels) -> Pixels:
    factor = min(1, math.sqrt(WORKING_PIXELS / pixels.shape[0] / pixels.shape[1]))
    width, height = (max(4, round(side * factor / 4) * 4) for side in pixels.shape[1::-1])
    image = cv2.resize(pixels, (width, height))
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def _texture_and_ink(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks. Ink is a hard edge on an even ground; texture is any other detail, where there is a patch of it."""
    contrast = _range(grey, 5)
    ground = np.minimum(*(_range(spread(grey, _square(13)), 7) for spread in (cv2.dilate, cv2.erode)))
    hard = contrast > 32
    ink = hard & (ground <= contrast // 7)
    writing = _share(ink, 25) >= 0.8 * _share(hard, 25) + 0.01
    near_writing = cv2.dilate((ink & writing).view(np.uint8), _square(11)).view(bool)
    detail = (cv2.absdiff(grey, cv2.blur(grey, (7, 7))) > 0) & (contrast > 3)
    texture = _share(detail & ~near_writing, 21) > 0.4
    return texture.view(np.uint8), (ink & writing & ~texture).view(np.uint8)


def _share(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.boxFilter(mask.view(np.uint8), cv2.CV_32F, (side, side))


def _range(grey: np.ndarray, side: int) -> np.ndarray:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _square(side))


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)
