"""Keypoint frames: where a patch lies in an image, with its size, turn and handedness."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from phototrace.images import Pixels
from phototrace.models.embedder import PATCH_SIDE, Patches
from phototrace.provenance.baselines.patches import cut_patches, grid_points

type Frames = NDArray[np.float32]
"""Shape (n, 2, 3): affine maps from a patch's pixels, counted from its centre, to the image's."""

Sampling = Literal["aligned", "upright"]
"""`aligned` resamples each patch in its keypoint's frame. `upright` is the paper's plain cut round the keypoint."""

EXTENT = 6
"""A patch's side in keypoint sizes, as for SIFT's own descriptor."""
MIDDLE = (PATCH_SIDE - 1) / 2
PYRAMID_LEVELS = 5
PROBES = np.linspace(-MIDDLE, MIDDLE, 16, dtype=np.float32)
CONTRAST_THRESHOLD = 0.01
"""A quarter of SIFT's usual value, so that a dim or blurred image still has keypoints."""
LEAST_PIXELS_TO_HALVE = 200 * 200
"""SIFT's finest octave takes three quarters of its time, and its keypoints are the first that edits destroy."""


def keypoint_frames(pixels: Pixels, count: int) -> Frames:
    """The SIFT keypoints most likely to outlast an edit: strong and large ones. An image with none gets a grid."""
    grey, shrink = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 1
    if grey.size > LEAST_PIXELS_TO_HALVE:
        grey, shrink = cv2.pyrDown(grey), 2
    found = cv2.SIFT_create(contrastThreshold=CONTRAST_THRESHOLD, enable_precise_upscale=True).detect(grey)
    best = sorted(found, key=lambda point: (-point.response * point.size, point.pt, point.angle))[:count]
    rows = [(*point.pt, point.size * EXTENT / PATCH_SIDE, np.radians(point.angle)) for point in best]
    x, y, step, angle = np.array(rows or [(x, y, 1, 0) for x, y in grid_points(grey, count)], np.float32).T
    cos, sin = step * np.cos(angle), step * np.sin(angle)
    frames = np.stack([cos, -sin, x, sin, cos, y], axis=1).reshape(-1, 2, 3)
    frames[_top_is_brighter(grey, frames), :, 1] *= -1  # So that a mirror image gives the same patches.
    return frames * shrink


def _top_is_brighter(grey: Pixels, frames: Frames) -> NDArray[np.bool_]:
    across, down = (axis.ravel() for axis in np.meshgrid(PROBES, PROBES))
    x, y = (frames @ np.stack([across, down, np.ones_like(down)])).transpose(1, 0, 2)
    return cv2.remap(grey, x.copy(), y.copy(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) @ down < 0


def frame_steps(frames: Frames) -> NDArray[np.float32]:
    """Image pixels to one patch pixel."""
    return np.hypot(frames[:, 0, 0], frames[:, 1, 0])


def frame_patches(pixels: Pixels, frames: Frames, sampling: Sampling = "aligned") -> Patches:
    if sampling == "upright":
        return cut_patches(pixels, frames[:, :, 2])
    return _aligned_patches([[pixels]] * len(frames), frames)


def patch_of_each(pictures: Sequence[Pixels], frames: Frames, sampling: Sampling) -> Patches:
    """One patch from each picture, in its own frame."""
    if sampling == "upright":
        return np.concatenate(list(map(cut_patches, pictures, frames[:, None, :, 2], strict=True)))
    return _aligned_patches([[pixels] for pixels in pictures], frames)


def _aligned_patches(pyramids: Sequence[list[Pixels]], frames: Frames) -> Patches:
    """Each frame has a pyramid, which others may share and which grows as it is needed."""
    levels = np.clip(np.log2(frame_steps(frames)), 0, PYRAMID_LEVELS).astype(int)
    matrices = frames / 2.0 ** levels[:, None, None]
    matrices[:, :, 2] -= MIDDLE * matrices[:, :, :2].sum(axis=2)
    patches = np.empty((len(frames), PATCH_SIDE, PATCH_SIDE, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for patch, matrix, level, pyramid in zip(patches, matrices, levels.tolist(), pyramids, strict=True):
        while len(pyramid) <= level:
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        cv2.warpAffine(pyramid[level], matrix, patch.shape[:2], patch, flags, cv2.BORDER_REFLECT)
    return patches
