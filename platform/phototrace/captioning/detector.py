"""Finding the objects in a photo with a pretrained detector."""

from dataclasses import dataclass

import cv2
import torch
from torchvision.ops import box_convert, nms
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from phototrace.images import Box, Pixels
from phototrace.models.hub import loading, model_folder

AREA = 512 * 352
"""Pixels that the detector sees. Objects too small to show at this size are too small to caption."""
MIN_CONFIDENCE = 0.5
SAME_OBJECT_OVERLAP = 0.5


@dataclass(frozen=True)
class Detection:
    box: Box
    label: str
    confidence: float
    """That it is an object of any class: a tiger is worth a caption, though the detector knows only cats."""


class Detector:
    def __init__(self, name: str, device: torch.device) -> None:
        with loading(name):
            folder = model_folder(name)
            self.processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
            model = AutoModelForObjectDetection.from_pretrained(folder, trust_remote_code=False, use_safetensors=True)
        self.model = model.to(device).eval()

    @torch.inference_mode()
    def detect(self, pixels: Pixels) -> list[Detection]:
        """Boxes are in `pixels`."""
        height, width = pixels.shape[:2]
        zoom = (AREA / (width * height)) ** 0.5
        size = max(32, round(width * zoom)), max(32, round(height * zoom))
        resized = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
        inputs = self.processor(images=resized, do_resize=False, return_tensors="pt").to(self.model.device)
        outputs = self.model(**inputs)
        classes = outputs.logits[0].softmax(-1).cpu()
        confidence, labels = 1 - classes[:, -1], classes[:, :-1].argmax(-1)
        corners = box_convert(outputs.pred_boxes[0].cpu(), "cxcywh", "xyxy").clamp(0, 1)
        corners *= torch.tensor([width, height, width, height])
        return [
            Detection(Box.from_corners(*corners[n].tolist()), self.model.config.id2label[int(labels[n])], float(sure))
            for n in nms(corners, confidence, SAME_OBJECT_OVERLAP)
            if (sure := confidence[n]) >= MIN_CONFIDENCE
        ]
