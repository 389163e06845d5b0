"""What the backbone sees in a case's images. It is the dearest evidence, so each image is looked at only on need."""

from collections.abc import Iterable

import numpy as np

from phototrace.errors import UnavailableError
from phototrace.matching.pyramid import Pyramid
from phototrace.models.backbone import load_backbone
from phototrace.parallel import map_threads
from phototrace.progress import Progress
from phototrace.traces.heatmaps import PATCHES, Traces, traces_in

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
            pyramid = self._pyramids[at]
            features = backbone.describe(255 - pyramid.full.image if pyramid.negated else pyramid.full.image, patches)
            self.descriptors[at] = features.descriptors
            if patches >= PATCHES:
                self.traces[at] = traces_in(features)

        map_threads(look, new, "Looking at content", self._progress)
        return True
