"""A photo with a captioner's best regions, beside the true regions that they reach."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phototrace.captioning.genome.layout import TrueRegion
from phototrace.evaluation.dense_captions import Found, overlaps
from phototrace.images import Photo
from phototrace.outputs import drawing_png

SIDE = 640
COLOURS = ("#ffd60a", "#4cc9f0", "#ff6b6b", "#80ed99", "#ff9f1c", "#e0aaff", "#ffffff", "#2ec4b6", "#ff99c8", "#c9b79c")


def compare_regions(photo: Photo, found: Sequence[Found], true: Sequence[TrueRegion]) -> bytes:
    """A PNG. Each found region on the left shares its colour with the true one that it overlaps most, on the right."""
    best = sorted(found, key=lambda one: -one.confidence)[: len(COLOURS)]
    shares = overlaps([one.corners for one in best], [one.corners for one in true])
    reached = [true[row.argmax()] if row.any() else None for row in shares]
    return drawing_png(np.hstack([_draw(photo, best, "Found"), _draw(photo, reached, "Nearest true regions")]))


def _draw(photo: Photo, regions: Sequence[Found | TrueRegion | None], title: str) -> np.ndarray:
    image = Image.fromarray(photo.pixels)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    shown = [(region, colour) for region, colour in zip(regions, COLOURS, strict=False) if region]
    for region, colour in reversed(shown):
        pen.rectangle([side / photo.scale for side in region.corners], outline=colour, width=2)
    for region, colour in reversed(shown):
        left, top = (side / photo.scale for side in region.corners[:2])
        corner = max(0, min(left, image.width - pen.textlength(region.caption, font))), top
        pen.rectangle(pen.textbbox(corner, region.caption, font), colour)
        pen.text(corner, region.caption, "black", font)
    pen.text((4, image.height - 4), title, "white", font, anchor="ld", stroke_width=2, stroke_fill="black")
    return np.asarray(image)
