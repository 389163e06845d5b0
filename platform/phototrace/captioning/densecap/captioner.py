"""A trained DenseCap behind the captioner interface."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from phototrace.captioning.densecap.architecture import KIND, read_architecture
from phototrace.captioning.precision import precision
from phototrace.captioning.region import Region
from phototrace.images import Photo
from phototrace.models.folder import read_card
from phototrace.models.hub import model_version
from phototrace.traces import heatmaps

if TYPE_CHECKING:
    from phototrace.captioning.densecap.network import DenseCap

SHIPPED = Path(__file__).with_name("shipped")
RECIPE = 1
"""Raise it whenever a change to `views` or `describe` changes regions, and make the starter calibration anew."""
PHOTO_SIDE = 768


class DenseCaptioner:
    def __init__(self, folder: Path) -> None:
        card = read_card(folder, KIND)
        architecture = read_architecture(folder, card)
        self.folder, self.id, self.max_side = folder.absolute(), card.id, architecture.side
        if architecture.phrases:
            parts = card.id, model_version(architecture.backbone), read_card(heatmaps.SHIPPED).id
            self.id, self.max_side = f"{' + '.join(parts)} (recipe {RECIPE}) [{precision()}]", PHOTO_SIDE
        self._busy = threading.Lock()

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        from phototrace.captioning.densecap.describe import describe

        with self._busy:
            return [describe(self._network, photo) for photo in photos]

    @cached_property
    def _network(self) -> DenseCap:
        import torch

        from phototrace.captioning.densecap.weights import load_network

        return load_network(self.folder).to("cuda" if torch.cuda.is_available() else "cpu").eval()
