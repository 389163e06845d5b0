"""A trained DenseCap behind the captioner interface."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from phototrace.captioning.captioner import Region
from phototrace.captioning.densecap.architecture import read_architecture
from phototrace.images import Box, Photo
from phototrace.models.folder import read_card

if TYPE_CHECKING:
    from phototrace.captioning.densecap.network import DenseCap

KIND = "densecap"


class DenseCaptioner:
    def __init__(self, folder: Path) -> None:
        card = read_card(folder, KIND)
        self.folder, self.id = folder.absolute(), card.id
        self.max_side = read_architecture(folder, card).side
        self._busy = threading.Lock()

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        with self._busy:
            return [self._regions(photo) for photo in photos]

    @cached_property
    def _network(self) -> DenseCap:
        import torch

        from phototrace.captioning.densecap.weights import load_network

        return load_network(self.folder).to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def _regions(self, photo: Photo) -> list[Region]:
        from phototrace.captioning.densecap.backbone import fit_picture, rescale

        picture = fit_picture(photo.pixels, self.max_side)
        boxes, confidences, captions = self._network.describe(picture)
        boxes = rescale(boxes, (picture.shape[1], picture.shape[0]), (photo.width, photo.height))
        return [
            Region(box=Box.from_corners(*box), caption=caption, confidence=confidence)
            for box, confidence, caption in zip(boxes.tolist(), confidences.tolist(), captions, strict=True)
        ]


def load_captioner(folder: Path) -> DenseCaptioner:
    """The weights load on the first call of `caption`."""
    return DenseCaptioner(folder)
