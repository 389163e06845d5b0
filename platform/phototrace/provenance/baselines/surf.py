"""The keypoint baseline with SURF (Bay and others, 2008), from mahotas. The method is patented, so it is an extra."""

from collections.abc import Sequence

import cv2
import numpy as np
from mahotas.features import surf

from phototrace.images import Photo, Pixels
from phototrace.provenance.baselines.keypoint_graph import KEYPOINTS, LocalFeatures, link_by_keypoints
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    return link_by_keypoints(photos, describe, options)


def describe(pixels: Pixels) -> LocalFeatures:
    # A row is y, x, scale, score, sign and angle, then the descriptor.
    rows = surf.surf(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), max_points=KEYPOINTS).astype(np.float32)
    return LocalFeatures(rows[:, [1, 0]], np.nan_to_num(rows[:, 6:]))
