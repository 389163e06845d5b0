"""The paper's keypoint baseline, with SIFT in place of SURF, which OpenCV no longer ships."""

from collections.abc import Sequence

import cv2

from phototrace.images import Photo
from phototrace.provenance.baselines.keypoint_graph import KEYPOINTS, detect, link_by_keypoints
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    return link_by_keypoints(photos, lambda pixels: detect(pixels, cv2.SIFT_create(KEYPOINTS)), options)
