"""Naming what a detector has boxed. It knows 80 classes, so to it a tiger is a zebra and a raccoon is a cat."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import safe_open
from transformers import SiglipVisionModel

from phototrace.images import Pixels
from phototrace.semantics.captioner import NAMER
from phototrace.semantics.detector import Detection
from phototrace.semantics.hub import loading, model_folder
from phototrace.semantics.int8 import quicken
from phototrace.semantics.kinds import kinds_of

NAMES_FILE = Path(__file__).with_name("data") / "names.safetensors"
"""Each name's SigLIP text vector, times the model's logit scale."""
MARGIN = 0.05
DETECTORS_VOTE = 1.0
"""Added to the logit of the detector's own class."""
MIN_CONFIDENCE = 0.6
PERSON = "person"


class Namer:
    def __init__(self, device: torch.device) -> None:
        with loading(NAMER):
            model = SiglipVisionModel.from_pretrained(model_folder(NAMER), use_safetensors=True)
        self.model = model.to(device).eval()
        quicken(model.encoder, device)
        with safe_open(NAMES_FILE, "pt") as file:
            self.names = np.array(json.loads(file.metadata()["names"]))
            self.vectors = file.get_tensor("vectors").float()
        self.kinds = np.array([" ".join(sorted(kinds_of(name))) or name for name in self.names])

    def name(self, pixels: Pixels, detections: Sequence[Detection]) -> list[Detection]:
        """Leaves out what it cannot name with confidence. A person is never called anything else."""
        named = (one if one.label == PERSON else self._rename(pixels, one) for one in detections)
        return [one for one in named if one]

    @torch.inference_mode()
    def _rename(self, pixels: Pixels, found: Detection) -> Detection | None:
        vector = self.model(self._crop(pixels, found).to(self.model.device)).pooler_output[0].cpu()
        logits = self.vectors @ (vector / vector.norm()) + DETECTORS_VOTE * torch.from_numpy(self.names == found.label)
        chances = logits.softmax(0).numpy()
        best = chances.argmax()
        # Doubt between a leopard and a jaguar changes nothing that the rules say.
        sure = float(chances[self.kinds == self.kinds[best]].sum())
        if sure < MIN_CONFIDENCE:
            return None
        return replace(found, label=str(self.names[best]), confidence=found.confidence * min(1, sure))

    def _crop(self, pixels: Pixels, found: Detection) -> torch.Tensor:
        """[1, 3, side, side], from -1 to 1."""
        left, top, right, bottom = found.box.corners
        across, down = round(MARGIN * found.box.width), round(MARGIN * found.box.height)
        crop = pixels[max(0, top - down) : bottom + down, max(0, left - across) : right + across]
        side = self.model.config.image_size
        resampling = cv2.INTER_AREA if min(crop.shape[:2]) > side else cv2.INTER_CUBIC
        square = torch.from_numpy(cv2.resize(crop, (side, side), interpolation=resampling))
        return square.permute(2, 0, 1)[None] / 127.5 - 1
