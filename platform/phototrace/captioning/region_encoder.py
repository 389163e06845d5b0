"""SigLIP's view of an object, and of the picture around it, as unit vectors."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import SiglipVisionModel

from phototrace.captioning.captioner import NAMER
from phototrace.captioning.detector import Detection
from phototrace.images import Box, Pixels
from phototrace.models.hub import loading, model_folder
from phototrace.models.int8 import quicken

MARGIN = 0.05
HIDDEN_MARGIN = 4


class RegionEncoder:
    def __init__(self, device: torch.device) -> None:
        with loading(NAMER):
            model = SiglipVisionModel.from_pretrained(model_folder(NAMER), use_safetensors=True)
        self.model = model.to(device).eval()
        quicken(model.encoder, device)

    def at(self, pixels: Pixels, box: Box) -> NDArray:
        return self._embed(pixels[_window(box, round(MARGIN * box.width), round(MARGIN * box.height))])

    def around(self, pixels: Pixels, box: Box, detections: Sequence[Detection]) -> NDArray:
        """The picture without the box, and without all else of its class: one zebra must not vouch for another."""
        label = next(one.label for one in detections if one.box == box)
        shown = np.full(pixels.shape[:2], 255, np.uint8)
        for one in detections:
            if one.label == label:
                shown[_window(one.box, HIDDEN_MARGIN, HIDDEN_MARGIN)] = 0
        return self._embed(np.where(shown[..., None], pixels, np.uint8(cv2.mean(pixels, shown)[:3])))

    @torch.inference_mode()
    def _embed(self, pixels: Pixels) -> NDArray:
        side = self.model.config.image_size
        vector = self.model(square_input(pixels, side).to(self.model.device)).pooler_output[0]
        return (vector / vector.norm()).cpu().numpy()


def _window(box: Box, across: int, down: int) -> tuple[slice, slice]:
    left, top, right, bottom = box.corners
    return slice(max(0, top - down), bottom + down), slice(max(0, left - across), right + across)


def square_input(pixels: Pixels, side: int) -> torch.Tensor:
    """[1, 3, side, side], from -1 to 1, as SigLIP takes it."""
    resampling = cv2.INTER_AREA if min(pixels.shape[:2]) > side else cv2.INTER_CUBIC
    return (
        torch.from_numpy(cv2.resize(pixels, (side, side), interpolation=resampling)).permute(2, 0, 1)[None] / 127.5 - 1
    )
