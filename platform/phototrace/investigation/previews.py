"""Comparing a picture with the thumbnails inside its file, as a graph compares two versions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from phototrace.images import ImageFile, Outline, Photo, Pixels, try_load_photo
from phototrace.images.claims.previews import read_previews
from phototrace.images.encode import shrink, to_jpeg
from phototrace.images.load import turned_upright
from phototrace.matching.geometry import covered_share, inverse, resizing
from phototrace.matching.pyramid import Pyramid
from phototrace.provenance.comparing.compare import Comparison, Pairing, compare
from phototrace.traces.outlines import outlines_of

type PreviewVerdict = Literal["same", "changed", "wider", "narrower", "unmatched"]

SIDE = 480
GLANCE, NOISE = (64, 48), 8
BAR_LEVELS = 24
WHOLE = 0.85
MIN_ALIKE = 0.25


class Preview(BaseModel, frozen=True):
    name: str
    """Where in the file it lies."""
    verdict: PreviewVerdict
    """`wider`: it shows more than the picture does. `unmatched`: the two could not be laid over each other."""
    regions: tuple[Outline, ...] = ()
    """Where the picture differs from it."""
    jpeg: bytes = Field(default=b"", exclude=True, repr=False)


def compare_previews(photo: Photo, signed_thumbnail: bytes | None = None) -> Iterator[Preview]:
    orientation, files = read_previews(photo.source)
    turns = dict.fromkeys(files, orientation)
    if signed_thumbnail and not photo.is_clip:
        turns[ImageFile("signed thumbnail", signed_thumbnail)] = 1
    for file, turn in turns.items():
        small = try_load_photo(file, SIDE)
        if isinstance(small, Photo) and small.has_detail and photo.has_detail:
            upright = np.asarray(turned_upright(Image.fromarray(small.pixels), turn))
            pixels = _without_bars(upright, photo.width / photo.height)
            yield _compared(file.name, replace(small, pixels=pixels), photo)


def _compared(name: str, small: Photo, photo: Photo) -> Preview:
    jpeg = to_jpeg(small.pixels, 95)
    glances = [cv2.resize(one.pixels, GLANCE, interpolation=cv2.INTER_AREA) for one in (small, photo)]
    if cv2.norm(*glances, cv2.NORM_INF) <= NOISE:  # Even a picture with no texture to align on.
        return Preview(name=name, verdict="same", jpeg=jpeg)
    # At one sharpness, or every fine detail that the thumbnail lacks would count as a change.
    pyramids = [Pyramid(small), Pyramid(replace(photo, pixels=shrink(photo.pixels, max(small.pixels.shape))))]
    before, after = pyramids
    matched = before.fine.match(after.fine)
    guesses = [resizing(before.size, after.size), *([matched.homography] if matched else [])]
    both_ways = [one for guess in guesses for one in compare(pyramids, Pairing(0, 1, guess)) or ()]
    best = max((one for one in both_ways if one.target == 1), key=_alike, default=None)
    if best is None or _alike(best) < MIN_ALIKE:
        return Preview(name=name, verdict="unmatched", jpeg=jpeg)
    regions = outlines_of(best.changed, (photo.width, photo.height))
    findings: dict[PreviewVerdict, bool] = {
        "changed": bool(regions),
        "wider": covered_share(inverse(best.homography), after.size, before.size) < WHOLE,
        "narrower": covered_share(best.homography, before.size, after.size) < WHOLE,
    }
    verdict: PreviewVerdict = next((one for one, holds in findings.items() if holds), "same")
    return Preview(name=name, verdict=verdict, regions=regions, jpeg=jpeg)


def _alike(comparison: Comparison) -> float:
    """The share of the texture that correlates."""
    return comparison.features["overview.alike"]


def _without_bars(pixels: Pixels, shape: float) -> Pixels:
    """Cameras pad a thumbnail to 160 by 120 with black, whatever the picture's shape."""
    height, width = pixels.shape[:2]
    x, y = (max(0, round(spare / 2)) for spare in (width - height * shape, height - width / shape))
    bars = np.ones((height, width), bool)
    bars[max(0, y - 2) : height - y + 2, max(0, x - 2) : width - x + 2] = False
    if bars.all() or not bars.any() or np.quantile(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[bars], 0.98) > BAR_LEVELS:
        return pixels
    inner = pixels[y : height - y, x : width - x]
    return np.ascontiguousarray(inner) if inner.size else pixels
