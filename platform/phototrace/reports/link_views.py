"""A link's two images laid in one frame, with what differs between them. `link_views.js` draws the same in a page."""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from phototrace.images import Outline, Photo, Pixels
from phototrace.images.clips import frames_of
from phototrace.matching.colour_map import ColourMap
from phototrace.matching.geometry import Homography, Size, inverse, project, resizing, size_of, zoom_of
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
    """Bright where they differ once overall tone is matched, times `GAIN`, with the link's regions outlined."""


def link_views(link: Link, source: Photo, target: Photo) -> LinkViews:
    """A link with no alignment is shown by stretching the source over the target."""
    source, target = (at_time(*one) for one in zip((source, target), link.seconds, strict=True))
    after, outlines = target.pixels, _outlines_in_view(link, target)
    before, covered = _warp(*_prepared(link, source, target), size_of(after))
    tone = _tone(link, before, target, covered)
    red, green, blue = cv2.split(cv2.absdiff(cv2.convertScaleAbs(tone.apply(before)) if tone else before, after))
    difference = cv2.cvtColor(cv2.convertScaleAbs(cv2.max(cv2.max(red, green), blue), alpha=GAIN), cv2.COLOR_GRAY2RGB)
    before[~covered] = difference[~covered] = OUTSIDE
    cv2.polylines(difference, outlines, True, OUTLINE, max(1, max(after.shape) // 300))
    return LinkViews(before, after, difference)


def plan_views(link: Link, source: Photo, target: Photo) -> dict[str, Any]:
    """What a page needs to draw the views from the two images alone."""
    pixels, matrix = _prepared(link, source, target)
    before, covered = _warp(pixels, matrix, size_of(target.pixels))
    tone = _tone(link, before, target, covered)
    return {
        "size": size_of(target.pixels),
        "sourceSize": size_of(pixels),
        "toSource": inverse(matrix).ravel().tolist(),
        "tone": tone and tone.weights.astype(float).round(2).tolist(),
    }


def at_time(photo: Photo, seconds: float | None) -> Photo:
    """A clip as its frame at that time."""
    frames = () if seconds is None else frames_of(photo, max(photo.pixels.shape))
    return next((replace(photo, pixels=one.pixels) for one in frames if one.seconds >= (seconds or 0)), photo)


def outlines_of(link: Link) -> list[Outline]:
    """Each change, and each piece that was given."""
    outlines = [region.outline for region in link.regions]
    if link.region and not (outlines and (link.kind != "donor" or link.is_paste)):
        left, top, right, bottom = link.region.corners
        outlines.append(((left, top), (right, top), (right, bottom), (left, bottom)))
    return outlines


def _to_view(target: Photo) -> Homography:
    return resizing((target.width, target.height), size_of(target.pixels))


def _outlines_in_view(link: Link, target: Photo) -> list[np.ndarray]:
    return [project(_to_view(target), np.array(one, float)).round().astype(np.int32) for one in outlines_of(link)]


def _prepared(link: Link, source: Photo, target: Photo) -> tuple[Pixels, Homography]:
    """The source, first shrunk if warping would make it much smaller, and the matrix from that to the view."""
    pixels, size = source.pixels, size_of(source.pixels)
    matrix = resizing(size, size_of(target.pixels))
    if link.homography:
        matrix = _to_view(target) @ link.homography @ inverse(_to_view(source))
    if (zoom := zoom_of(matrix, size)) >= 0.7:
        return pixels, matrix
    smaller = max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))
    return cv2.resize(pixels, smaller, interpolation=cv2.INTER_AREA), matrix @ inverse(resizing(size, smaller))


def _warp(pixels: Pixels, matrix: Homography, size: Size) -> tuple[Pixels, np.ndarray]:
    covered = cv2.warpPerspective(np.ones(pixels.shape[:2], np.uint8), matrix, size, flags=cv2.INTER_NEAREST)
    return cv2.warpPerspective(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE), covered.view(bool)


def _tone(link: Link, before: Pixels, target: Photo, covered: np.ndarray) -> ColourMap | None:
    """Fitted where the two should agree: on a piece that was given, or beside a change."""
    outlined = np.zeros(covered.shape, np.uint8)
    for outline in _outlines_in_view(link, target):
        cv2.fillPoly(outlined, [outline], 1)
    places = np.flatnonzero(covered & (outlined == (link.kind == "donor")))
    places = places[:: len(places) // SAMPLES | 1]
    if len(places) <= SAMPLES // 10:
        return None
    old, new = (image.reshape(-1, 3)[places] for image in (before, target.pixels))
    return ColourMap.fit(old, new, np.ones(len(places), bool))
