"""Mending the cuts into panels, where the matches show that two files with the same layout were cut differently."""

import numpy as np

from phototrace.images import Box
from phototrace.matching.geometry import project
from phototrace.matching.writing import compare_writing
from phototrace.provenance.matches import Matches, Pair
from phototrace.provenance.pictures import Picture, canvas_of, cut

SHARED_FRAME = 0.3
SMALLEST_SIDE = 32


def recut(matches: Matches) -> list[Picture] | None:
    """None if every cut stands."""
    mended: dict[int, list[Box]] = {}
    by_files = matches.by_files()
    for (file, other), pairs in by_files.items():
        panels, (ours, theirs) = matches.panels(file), pairs[0]
        if not panels or theirs.seconds is not None:
            continue
        spanned = matches.in_place([pair for pair in pairs if pair[1] is theirs])
        if len(spanned) > 1 and not _has_separate_sources(file, spanned, by_files):
            mended[file] = _joined(panels, [pair[0].box for pair in spanned], canvas_of(ours.whole))
        elif not theirs.panel and (len(spanned) > 1 or (len(panels) == 1 and _holds_the_frame(matches, pairs[0]))):
            mended.setdefault(other, carried(matches, spanned[0]))
    if not mended:
        return None
    return [
        one
        for file, pictures in matches.in_file.items()
        for one in (cut(file, pictures[0].whole, mended[file]) if file in mended else pictures)
    ]


def _has_separate_sources(file: int, spanned: list[Pair], by_files: dict[tuple[int, int], list[Pair]]) -> bool:
    """Then the file is a collage, and not one photo cut at a pole or a door."""
    alone = {pairs[0][0] for (source, _), pairs in by_files.items() if source == file and len(pairs) == 1}
    return len(alone.intersection(pair[0] for pair in spanned)) > 1


def _joined(panels: list[Box], parts: list[Box], canvas: Box) -> list[Box]:
    corners = np.array([part.corners for part in parts])
    union = Box.from_corners(*corners[:, :2].min(0), *corners[:, 2:].max(0))
    others = [panel for panel in panels if panel.shared_area(union) < panel.area / 2]
    return [union, *others] if others or union.area < 0.9 * canvas.area else []


def _holds_the_frame(matches: Matches, pair: Pair) -> bool:
    ours, theirs = pair
    writing = compare_writing(ours.whole, matches.panels(ours.file), theirs.whole, matches.homography(pair[::-1]))
    return writing.shared_share > SHARED_FRAME


def carried(matches: Matches, pair: Pair) -> list[Box]:
    """The first file's panels, where they lie in the second."""
    boxes, limit = [], (pair[1].whole.width, pair[1].whole.height)
    for panel in matches.panels(pair[0].file):
        left, top, right, bottom = panel.corners
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
        there = project(matches.homography(pair), corners).clip(0, limit)
        boxes.append(Box.from_corners(*there.min(0), *there.max(0)))
    return [box for box in boxes if min(box.width, box.height) > SMALLEST_SIDE * pair[1].whole.scale]
