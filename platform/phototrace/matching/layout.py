"""Matching two whole canvases by their coarsest structure, for pictures too smooth, dark or changed for keypoints."""

import cv2
import numpy as np

SIDE = 24


def layout_of(view: np.ndarray) -> np.ndarray:
    """(2, n): unit vectors of the slopes down and across. Tones count by their rank, so no curve changes them."""
    small = cv2.resize(cv2.equalizeHist(view).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    slopes = np.stack([np.diff(small, axis=axis).ravel() for axis in (0, 1)])
    slopes -= slopes.mean(1, keepdims=True)
    return slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-3)


def layout_correlations(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(a, b) from stacks of layouts; below zero for a negative. The weaker way counts, as any two horizons agree."""
    down, across = ours.swapaxes(0, 1) @ theirs.transpose(1, 2, 0)
    return np.sign(down) * np.minimum(np.abs(down), np.abs(across)) * (down * across > 0)
