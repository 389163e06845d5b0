"""Mending the cuts into panels by what the matches show: a collage left whole, or one photo cut in two."""

import cv2
import numpy as np

from phototrace.images import Box
from phototrace.matching.geometry import project, resizing, size_of
from phototrace.matching.writing import compare_writing
from phototrace.provenance.framing.matches import Matches, Pair
from phototrace.provenance.framing.pictures import Picture, cut, joined

SHARED_FRAME = 0.3
SMALLEST_SIDE = 32
GLIMPSE = 48
ALIKE, UNLIKE = 0.8, 0.45


def recut(matches: Matches) -> list[Picture] | None:
    """None if every cut stands."""
    mended = {a.file: list(a.possible_panels) for a, b in matches.candidates if _shows_one_panel(matches, (b, a))}
    by_files = matches.by_files(matches.candidates)  # Half a photo is seldom scored as a version of the whole.
    same = set(matches.same())
    alone = (pairs for pairs in map(matches.in_place, by_files.values()) if len(pairs) == 1)
    with_a_source = {pair[0].file for [pair] in alone if pair in same}
    for (file, other), pairs in by_files.items():
        panels, (ours, theirs) = matches.panels(file), pairs[0]
        if not panels or theirs.seconds is not None:
            continue
        spanned = list(dict.fromkeys(one for one, _ in matches.in_place(pairs)))
        if len(spanned) > 1 and file not in with_a_source:
            mended[file] = [x for x in panels if x not in [one.box for one in spanned]]
            mended[file] += joined([one.box for one in spanned], ours.whole)
        elif not theirs.panel and (
            len(spanned) > 1 or (len(panels) == 1 and pairs[0] in same and _holds_the_frame(matches, pairs[0]))
        ):
            mended.setdefault(other, carried(matches, matches.in_place(pairs)[0]))
    if not mended:
        return None
    return [
        one
        for file, pictures in matches.in_file.items()
        for one in (cut(file, pictures[0].whole, mended[file]) if file in mended else pictures)
    ]


def _shows_one_panel(matches: Matches, pair: Pair) -> bool:
    """Whether the first picture has all of one possible panel of the second, and nothing of another."""
    if not pair[1].possible_panels or matches.covered(pair) > 0.9:
        return False
    seen = [_likeness(matches, pair, panel) for panel in pair[1].possible_panels]
    has_one = any(reach > 0.9 and likeness > ALIKE for reach, likeness in seen)
    return has_one and sum(reach > 0.05 and likeness > UNLIKE for reach, likeness in seen) < len(seen)


def _likeness(matches: Matches, pair: Pair, panel: Box) -> tuple[float, float]:
    """How much of the panel the first picture reaches, and the correlation of their detail there."""
    to_glimpse = resizing((panel.width, panel.height), (4 * GLIMPSE, 4 * GLIMPSE))
    to_glimpse = to_glimpse @ np.array([(1, 0, -panel.x), (0, 1, -panel.y), (0, 0, 1)])
    views = []
    for picture, moved in zip(pair, (matches.homography(pair), np.eye(3)), strict=True):
        pixels = cv2.cvtColor(picture.photo.pixels, cv2.COLOR_RGB2RGBA)
        matrix = (
            to_glimpse @ moved @ picture.to_file @ resizing(size_of(pixels), (picture.box.width, picture.box.height))
        )
        warped = cv2.warpPerspective(pixels, matrix, (4 * GLIMPSE, 4 * GLIMPSE))
        views.append(cv2.resize(warped, (GLIMPSE, GLIMPSE), interpolation=cv2.INTER_AREA).astype(np.float32))
    reached = cv2.erode(np.minimum(views[0], views[1])[..., 3], np.ones((3, 3))) == 255
    a, b = ((view - cv2.blur(view, (3, 3)))[..., :3][reached].ravel() for view in views)
    reach = float((views[0][..., 3] > 127).mean())
    return reach, float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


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
