"""The keypoint baseline with ORB's 256-bit descriptors."""

from collections.abc import Sequence

import cv2

from phototrace.images import Photo
from phototrace.provenance.baselines.keypoint_graph import KEYPOINTS, detect, link_by_keypoints
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    return link_by_keypoints(photos, lambda pixels: detect(pixels, cv2.ORB_create(KEYPOINTS)), options)
