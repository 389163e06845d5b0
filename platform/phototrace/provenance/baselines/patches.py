"""Where in an image patches are taken, and cutting them out."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phototrace.images import Pixels
from phototrace.models.embedder import PATCH_SIDE, Patches

type Points = NDArray[np.float32]
"""Shape (n, 2): x and y, in pixels."""


def grid_points(pixels: Pixels, count: int) -> Points:
    """The centres of patches that tile the image, spread further apart where more than `count` would fit."""
    height, width = pixels.shape[:2]
    step = max(PATCH_SIDE, (height * width / count) ** 0.5)
    across, down = (max(1, int(side / step)) for side in (width, height))
    x, y = np.meshgrid((np.arange(across) + 0.5) * width / across, (np.arange(down) + 0.5) * height / down)
    return np.stack([x.ravel(), y.ravel()], axis=1).astype(np.float32)[:count]


def cut_patches(pixels: Pixels, points: Points) -> Patches:
    """Cut on whole pixels, as resampling would smooth away traces of edits. Past the edge the image is mirrored."""
    half = PATCH_SIDE // 2
    padded = cv2.copyMakeBorder(pixels, half, half, half, half, cv2.BORDER_REFLECT)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (PATCH_SIDE, PATCH_SIDE, 3))
    x, y = np.clip(np.ceil(points), 0, pixels.shape[1::-1]).astype(int).T
    return windows[y, x, 0]
