"""A link's two images laid in one frame, with what differs between them."""

from typing import NamedTuple

import cv2
import numpy as np

from phototrace.images import Photo, Pixels
from phototrace.matching.colour_map import ColourMap
from phototrace.matching.geometry import Homography, inverse, resizing, size_of, zoom_of
from phototrace.provenance.links import Link

VIEW_SIDE = 1024
GAIN = 4
OUTSIDE = (226, 230, 235)
OUTLINE = (255, 196, 0)
SAMPLES = 3000


class LinkViews(NamedTuple):
    before: Pixels
    """The source, moved into the target's frame. Grey where it does not reach."""
    after: Pixels
    """The target's own pixels."""
    difference: Pixels
    """Bright where they differ once overall tone is matched, times `GAIN`, with the link's region outlined."""


def link_views(link: Link, source: Photo, target: Photo) -> LinkViews:
    """A link with no alignment is shown by stretching the source over the target."""
    after, size = target.pixels, size_of(target.pixels)
    from_source = resizing(size_of(source.pixels), (source.width, source.height))
    to_view = resizing((target.width, target.height), size)
    stretch = resizing(size_of(source.pixels), size)
    before, covered = _warp(
        source.pixels, to_view @ link.homography @ from_source if link.homography else stretch, size
    )
    region = [round(value * to_view[0, 0]) for value in link.region.corners] if link.region else None
    in_region = np.zeros_like(covered)
    if region:
        in_region[region[1] : region[3], region[0] : region[2]] = True
    difference = _difference(before, after, covered & (in_region if link.kind == "donor" else ~in_region))
    before[~covered] = difference[~covered] = OUTSIDE
    if region:
        cv2.rectangle(difference, region[:2], region[2:], OUTLINE, max(1, max(size) // 300))
    return LinkViews(before, after, difference)


def _warp(pixels: Pixels, matrix: Homography, size: tuple[int, int]) -> tuple[Pixels, np.ndarray]:
    if (zoom := zoom_of(matrix, size_of(pixels))) < 0.7:
        smaller = tuple(max(1, round(side * zoom)) for side in size_of(pixels))
        matrix = matrix @ inverse(resizing(size_of(pixels), (smaller[0], smaller[1])))
        pixels = cv2.resize(pixels, smaller, interpolation=cv2.INTER_AREA)
    covered = cv2.warpPerspective(np.ones(pixels.shape[:2], np.uint8), matrix, size, flags=cv2.INTER_NEAREST)
    return cv2.warpPerspective(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE), covered.view(bool)


def _difference(before: Pixels, after: Pixels, shared: np.ndarray) -> Pixels:
    places = np.flatnonzero(shared)
    places = places[:: len(places) // SAMPLES | 1]
    if len(places) > SAMPLES // 10:
        old, new = (image.reshape(-1, 3)[places] for image in (before, after))
        before = cv2.convertScaleAbs(ColourMap.fit(old, new, np.ones(len(places), bool)).apply(before))
    red, green, blue = cv2.split(cv2.absdiff(before, after))
    return cv2.cvtColor(cv2.convertScaleAbs(cv2.max(cv2.max(red, green), blue), alpha=GAIN), cv2.COLOR_GRAY2RGB)
