"""Confirming a rough alignment by sliding small blocks: one photograph's texture lines up, a look-alike's does not."""

import math

import cv2
import numpy as np

from phototrace.matching.geometry import Homography, inverse, project, size_of, zoom_of
from phototrace.matching.keypoints import PointMatch

BLOCK = 16
REACHES = (10, 5, 3)
WINDOW_PIXELS = 150 * 150
MARGIN = 0.2
MIN_CORRELATION = (0.5, 0.55, 0.65)
TOLERANCES = (3.0, 2.0, 1.2)
MIN_BLOCKS = 8
MIN_CORNERNESS = 0.15


def confirm(source: np.ndarray, target: np.ndarray, rough: PointMatch) -> PointMatch | None:
    """Between two grey pictures. The inliers are the centres of blocks that agree on one affine map."""
    low, high = rough.target_points.min(0), rough.target_points.max(0)
    margin = MARGIN * (high - low).max()
    low, high = np.maximum(low - margin, 0), np.minimum(high + margin, size_of(target))
    zoom = min(math.sqrt(WINDOW_PIXELS / np.prod(high - low)), 1.3, 1.3 / zoom_of(rough.homography, size_of(source)))
    size = int(zoom * (high - low)[0]), int(zoom * (high - low)[1])
    if min(size) < 2 * BLOCK:
        return None
    to_window = np.array([[zoom, 0, -zoom * low[0]], [0, zoom, -zoom * low[1]], [0, 0, 1]])
    wanted, matrix = _texture(target, to_window, size), to_window @ rough.homography
    corners = cv2.goodFeaturesToTrack(wanted, 160, MIN_CORNERNESS**2, BLOCK / 2, blockSize=BLOCK // 2)
    if corners is None:
        return None
    for reach, least, tolerance in zip(REACHES, MIN_CORRELATION, TOLERANCES, strict=True):
        here, there = _slide(_texture(source, matrix, size), wanted, corners[:, 0], reach, least)
        if len(here) < MIN_BLOCKS:
            return None
        step, fits = cv2.estimateAffine2D(here, there, ransacReprojThreshold=tolerance, maxIters=400)
        if step is None or fits.sum() < MIN_BLOCKS or np.abs(step[:, :2] - np.eye(2)).max() > 0.5:
            return None
        matrix = np.vstack([step, (0, 0, 1)]) @ matrix
    there = there[fits.ravel() > 0]
    back = inverse(to_window)
    return PointMatch(back @ matrix, project(inverse(matrix), there), project(back, there))


def _texture(image: np.ndarray, matrix: Homography, size: tuple[int, int]) -> np.ndarray:
    """Fine structure with its contrast evened out, so that neither tone nor one strong edge decides."""
    if (zoom := zoom_of(matrix, size_of(image))) < 0.8:
        image = cv2.blur(image, (2 * round(0.5 / zoom) + 1,) * 2)
    laid = cv2.warpPerspective(image, matrix, size, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    fine = cv2.GaussianBlur(laid, (0, 0), 0.7) - cv2.GaussianBlur(laid, (0, 0), 2)
    return fine / np.sqrt(cv2.blur(fine * fine, (7, 7)) + 2)


def _slide(
    laid: np.ndarray, wanted: np.ndarray, centres: np.ndarray, reach: int, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where each block of `wanted` is found in `laid`, and where it is, for the blocks that are found."""
    laid, wanted = np.pad(laid, BLOCK // 2 + reach), np.pad(wanted, BLOCK // 2)
    found = []
    for x, y in centres.astype(int).tolist():
        around = laid[y : y + BLOCK + 2 * reach, x : x + BLOCK + 2 * reach]
        scores = cv2.matchTemplate(around, wanted[y : y + BLOCK, x : x + BLOCK], cv2.TM_CCORR_NORMED)
        _, best, _, (across, down) = cv2.minMaxLoc(scores)
        if best > least:
            found.append((x + across - reach, y + down - reach, x, y))
    places = np.array(found, np.float32).reshape(-1, 4)
    return places[:, :2].copy(), places[:, 2:].copy()
