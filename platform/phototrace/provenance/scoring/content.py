"""What the backbone sees in a case's images. It is the dearest evidence, so each image is looked at only on need."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from phototrace.errors import UnavailableError
from phototrace.images import Pixels
from phototrace.matching.geometry import size_of
from phototrace.matching.pyramid import Pyramid
from phototrace.models.backbone import load_backbone
from phototrace.parallel import map_threads
from phototrace.progress import Progress
from phototrace.traces.heatmaps import PATCHES, Traces, traces_in

SURROUNDINGS, LEAST_WINDOW, CLOSE_UP_PATCHES = 2.2, 0.42, 300
LEFT_OUT = (
    "The evidence of content was left out, so pictures that were drawn anew or cut out may be unlinked, "
    "and the order of local changes is less sure"
)


class Content:
    def __init__(self, pyramids: list[Pyramid], progress: Progress) -> None:
        self._pyramids, self._progress = pyramids, progress
        self.descriptors: dict[int, np.ndarray] = {}
        self.traces: dict[int, Traces] = {}
        self.left_out: tuple[str, ...] = ()

    def look_at(self, images: Iterable[int], patches: int = PATCHES) -> bool:
        """Whether the backbone could be had. With fewer patches than the head needs, only descriptors are kept."""
        known = self.traces if patches >= PATCHES else self.descriptors
        if self.left_out or not (new := sorted(set(images) - known.keys())):
            return not self.left_out
        try:
            backbone = load_backbone()
        except UnavailableError as error:
            self.left_out = (f"{LEFT_OUT}: {error}.",)
            return False

        def look(at: int) -> None:
            features = backbone.describe(self._pixels(at), patches)
            self.descriptors[at] = features.descriptors
            if patches >= PATCHES:
                self.traces[at] = traces_in(features)

        map_threads(look, new, "Looking at content", self._progress)
        return True

    def close_up(self, at: int, mask: np.ndarray) -> tuple[Traces, np.ndarray]:
        """The traces in a window round a part of the thumbnail, and that part's mask in the window."""
        pixels = self._pixels(at)
        mask = cv2.resize(mask, size_of(pixels))
        x, y, width, height = cv2.boundingRect(mask)
        side = int(max(SURROUNDINGS * max(width, height), LEAST_WINDOW * math.sqrt(mask.size)))
        corner = np.clip(
            (x + (width - side) // 2, y + (height - side) // 2), 0, np.maximum(np.array(size_of(mask)) - side, 0)
        )
        window = np.s_[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
        return traces_in(load_backbone().describe(pixels[window], CLOSE_UP_PATCHES)), mask[window]

    def _pixels(self, at: int) -> Pixels:
        pyramid = self._pyramids[at]
        return 255 - pyramid.full.image if pyramid.negated else pyramid.full.image
