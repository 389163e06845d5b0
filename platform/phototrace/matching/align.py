"""Refining a homography to a few hundredths of a pixel, which comparison compression noise needs."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.matching.geometry import Homography, corners, inverse, is_plausible, project, resizing, zoom_of
from phototrace.matching.pyramid import Level, Pyramid, grey
from phototrace.matching.tiles import choose_places, cut_tiles, is_whole, warp_tiles

TILE, TRIM, TILES = 16, 2, 48
MAX_ROUNDS = 5
SETTLED_PIXELS = 0.06
SNAP_PIXELS = 0.3
MIN_LIKENESS = 0.6
TWO_STAGES_FROM = 2.5


@dataclass(frozen=True)
class Alignment:
    homography: Homography
    parallax: float = 0.0
    """How far the tiles still stray, in pixels. One photo leaves next to none; two shots of a scene do not."""
    likeness: float = 1.0
    """The share of tiles that look alike."""


def overlap(source: Pyramid, target: Pyramid, homography: Homography, margin: int = 1) -> np.ndarray:
    """The part of the target's thumbnail that the source reaches, as 0 or 1, less a margin."""
    outline = project(target.thumb.matrix @ homography, corners(source.size))
    mask = cv2.fillConvexPoly(
        np.zeros(target.thumb_grey.shape, np.uint8), np.rint(outline * 16).astype(np.int32), 1, shift=4
    )
    return cv2.erode(mask, np.ones((2 * margin + 1,) * 2, np.uint8), borderValue=0)


def refine(source: Pyramid, target: Pyramid, homography: Homography, piece: np.ndarray | None = None) -> Alignment:
    """`piece` is a mask on the target's thumbnail, where only that part is thought to be shared."""
    if is_whole(homography):
        return Alignment(homography)
    allowed = overlap(source, target, homography, 3)
    places = choose_places(target, allowed if piece is None else allowed & piece, TILES)
    stages = [(source.full, target.full)]
    if max(source.size[0] / source.view.size[0], target.size[0] / target.view.size[0]) > TWO_STAGES_FROM:
        stages.insert(0, (source.view, target.view))
    best = Alignment(homography, 3.0, 0.0)
    for from_level, to_level in stages:
        found = _refine_between(from_level, to_level, best.homography, places, flat=piece is not None)
        if found and is_plausible(found.homography, source.size, target.size):
            best = found
    return Alignment(_snap(best.homography, source, target, places), best.parallax, best.likeness)


def _refine_between(
    source: Level, target: Level, homography: Homography, places: np.ndarray, flat: bool
) -> Alignment | None:
    if len(places) < 4 or min(target.size) < TILE:
        return None
    origins = np.clip(np.rint(project(target.matrix, places) - TILE / 2), 0, np.array(target.size) - TILE).astype(int)
    wanted = _normalised(cut_tiles(target.image, origins, TILE))
    back = target.to(source, inverse(homography))
    for _ in range(MAX_ROUNDS):
        step = _gauss_newton_step(
            wanted, _normalised(warp_tiles(source, back, origins, TILE)), origins + (TILE - 1) / 2, flat
        )
        if step is None:
            return None
        update, moved, parallax, likeness = step
        back = back @ update
        if moved < SETTLED_PIXELS:
            break
    return Alignment(inverse(inverse(source.matrix) @ back @ target.matrix), parallax, likeness)


def _normalised(tiles: np.ndarray) -> np.ndarray:
    """(n, side, side), smoothed, with zero mean and unit length, so that tone edits drop out."""
    smooth = cv2.GaussianBlur(grey(tiles).astype(np.float32), (5, 5), 0.9).reshape(-1, TILE, TILE)[
        :, TRIM:-TRIM, TRIM:-TRIM
    ]
    smooth = smooth - smooth.mean((1, 2), keepdims=True)
    return smooth / np.sqrt(np.einsum("nij,nij->n", smooth, smooth) + 20)[:, None, None]


def _gauss_newton_step(
    wanted: np.ndarray, shown: np.ndarray, centres: np.ndarray, flat: bool
) -> tuple[Homography, float, float, float] | None:
    """Lucas-Kanade in each tile, pooled into one update. Also its size, the parallax and the share of alike tiles."""
    likeness = np.einsum("nij,nij->n", wanted, shown)
    alike = likeness > MIN_LIKENESS
    if alike.sum() < 4:
        return None
    wanted, shown, centres = wanted[alike], shown[alike], centres[alike]
    both = (wanted + shown) / 4
    rows = (
        both[:, 1:-1, 2:] - both[:, 1:-1, :-2],
        both[:, 2:, 1:-1] - both[:, :-2, 1:-1],
        (wanted - shown)[:, 1:-1, 1:-1],
    )
    stacked = np.stack(rows, 1).reshape(len(wanted), 3, -1)
    moments = (stacked @ stacked.swapaxes(1, 2)).astype(np.float64)
    stiffness, pull = moments[:, :2, :2] + 1e-4 * np.eye(2), moments[:, :2, 2:]
    shifts = np.linalg.solve(stiffness, pull)
    middle, reach = centres.mean(0), max(TILE, float(np.ptp(centres, axis=0).max()) / 2)
    motion = _motion((centres - middle) / reach)
    trust = weights = 1 / (moments[:, 2, 2] + 0.01)
    damping = np.diag([1e-3] * 2 + [0.3] * 4 + [1e9 if flat else 0.3] * 2)
    for _ in range(3):
        weighted = (motion * weights[:, None, None]).reshape(-1, 8).T
        change = np.linalg.solve(weighted @ (stiffness @ motion).reshape(-1, 8) + damping, weighted @ pull.ravel())
        stray = shifts - motion @ change[:, None]
        stray = np.sqrt((stray * (stiffness @ stray)).sum((1, 2)) / np.trace(stiffness, axis1=1, axis2=2))
        weights = trust / (1 + (stray / (2 * stray.mean() + 0.01)) ** 2) ** 2
    x, y, xx, xy, yx, yy, px, py = change / reach
    to_unit = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, reach]])
    update = np.linalg.solve(to_unit, np.array([[1 + xx, xy, x], [yx, 1 + yy, y], [px, py, 1]]) @ to_unit)
    return update, float(np.abs(motion @ change).max()), float(np.sort(stray)[len(stray) * 2 // 3]), float(alike.mean())


def _motion(points: np.ndarray) -> np.ndarray:
    """(n, 2, 8): how each point moves with a homography's eight parameters."""
    x, y = points.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    return np.array(
        [[one, zero, x, y, zero, zero, -x * x, -x * y], [zero, one, zero, zero, x, y, -x * y, -y * y]]
    ).transpose(2, 0, 1)


def _snap(homography: Homography, source: Pyramid, target: Pyramid, places: np.ndarray) -> Homography:
    """Prefer a whole-pixel move or a plain resize where the estimate is as good as one."""
    homography = homography / homography[2, 2]
    if len(places) < 4:
        return homography
    here = project(inverse(homography), places)
    whole = np.eye(3)
    whole[:2, :2] = np.rint(homography[:2, :2])
    whole[:2, 2] = np.rint((places - here @ whole[:2, :2].T).mean(0))
    mirror = np.array([[-1, 0, source.size[0] - 1], [0, 1, 0], [0, 0, 1]])
    resize = resizing(source.size, target.size)
    tolerance = SNAP_PIXELS * max(1.0, math.sqrt(zoom_of(homography, source.size)))
    for simple, allowed in ((whole, tolerance), (resize, tolerance / 2), (resize @ mirror, tolerance / 2)):
        if abs(np.linalg.det(simple)) > 1e-6 and np.abs(project(simple, here) - places).max() < allowed:
            return simple
    return homography
