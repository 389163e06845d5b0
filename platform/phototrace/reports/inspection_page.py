"""Inspections as one HTML file. Every picture in it is decoded and encoded again, never passed on as it came."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from phototrace.images import ImageFile, Outline, Photo, Skipped, load_photo, try_load_photo
from phototrace.images.encode import thumbnail_uri
from phototrace.investigation.inspection import Inspection
from phototrace.reports import inspection_words as words
from phototrace.reports.names import short_names
from phototrace.reports.page import render_page

PICTURE_SIDE, PREVIEW_SIDE, INGREDIENT_SIDE = 1024, 480, 120
COLOURS = {"cloned": (0, 200, 255), "pasted": (255, 40, 40), "filled": (255, 190, 0), "changed": (255, 0, 255)}


def inspection_page(results: Sequence[Inspection | Skipped]) -> str:
    names = short_names([one.file for one in results])
    results = [one.model_copy(update={"file": names[one.file]}) for one in results]
    return render_page(
        "inspection.html",
        inspected=[inspection_context(one) for one in results if isinstance(one, Inspection)],
        skipped=[one for one in results if isinstance(one, Skipped)],
    )


def inspection_fragment(one: Inspection) -> str:
    return render_page("inspection_body.html", one=inspection_context(one))


def inspection_context(one: Inspection) -> dict[str, Any]:
    """For `inspection_body.html`, as `one`."""
    photo = load_photo(one.source, PICTURE_SIDE)
    marks = [(region.outline, region.kind, str(region.pair or "")) for region in one.regions]
    previews = [
        (sentence, _small(preview.jpeg, PREVIEW_SIDE), _outlined(photo, changes, PREVIEW_SIDE))
        for preview, sentence in zip(one.previews, words.preview_sentences(one), strict=True)
        for changes in [[(outline, "changed", "") for outline in preview.regions]]
    ]
    return {
        "result": one,
        "picture": _outlined(photo, marks, PICTURE_SIDE),
        "legend": {kind: COLOURS[kind] for _, kind, _ in marks},
        "pixels": list(words.pixel_sentences(one)),
        "claims": list(words.claim_sentences(one.claims)),
        "previews": previews,
        "ingredients": [
            (depth, line, _small(thumbnail, INGREDIENT_SIDE))
            for depth, line, thumbnail in words.ingredient_lines(one.claims.credentials)
        ],
        "caveat": words.CAVEAT,
    }


def _outlined(photo: Photo, marks: Sequence[tuple[Outline, str, str]], side: int) -> str:
    pixels = photo.pixels.copy()
    width = max(1, round(2 * max(pixels.shape) / min(side, 600)))
    for outline, kind, label in marks:
        points = np.rint(np.array(outline) / photo.scale).astype(np.int32)
        top = points[points[:, 1].argmin()].clip(12 * width).tolist()
        for colour, thickness in (((0, 0, 0), width + 2), (COLOURS[kind], width)):
            cv2.polylines(pixels, [points], True, colour, thickness, cv2.LINE_AA)
        cv2.putText(pixels, label, top, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * width, COLOURS[kind], width, cv2.LINE_AA)
    return thumbnail_uri(pixels, side)


def _small(content: bytes | None, side: int) -> str | None:
    photo = try_load_photo(ImageFile("thumbnail", content or b""), side)
    return thumbnail_uri(photo.pixels, side) if isinstance(photo, Photo) else None
