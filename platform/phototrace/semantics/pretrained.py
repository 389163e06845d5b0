"""The default dense captioner: a detector proposes regions and a vision-language model describes them."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from phototrace.images import Box, Photo
from phototrace.semantics.captioner import DEFAULT_DETECTOR, Region
from phototrace.semantics.hub import model_version

if TYPE_CHECKING:
    from phototrace.semantics.detector import Detection, Detector
    from phototrace.semantics.writers import Writer

RECIPE = 1
"""Raise it whenever a change here, in the detector or in the writers changes captions."""
MAX_OBJECTS = 3
SMALLEST, LARGEST = 0.004, 0.7
"""An object's share of the picture. Smaller ones cannot be named, and larger ones are the scene itself."""
BATCH = 8

# Prompt, the answer's opening, its most tokens, and what stands for the opening in the caption.
SCENE_QUESTIONS = (
    ("Describe this image in one short sentence.", "A", 22, "a"),
    ("What is out of place in this image?", "There is a", 12, "a"),
    ("Describe only the background scenery.", "The background is", 9, "the background is"),
)
OBJECT_QUESTION = ("What is the main object?", "It is a", 4, "a")
LOOSE_END = re.compile(
    r"(,|\s+(a|an|the|and|or|with|in|on|of|at|to|by|for|from|over|into|while|as|is|are|that|which|who|its|his|her))+$"
)


class PretrainedCaptioner:
    max_side = 768

    def __init__(self, name: str, detector: str = DEFAULT_DETECTOR) -> None:
        self.name, self.detector = name, detector
        self.id = f"{model_version(name)} + {model_version(detector)} (recipe {RECIPE})"
        self._busy = threading.Lock()

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        with self._busy:
            return [regions for at in range(0, len(photos), BATCH) for regions in self._batch(photos[at : at + BATCH])]

    @cached_property
    def _models(self) -> tuple["Detector", "Writer"]:
        import torch
        from transformers.utils import logging

        from phototrace.semantics.detector import Detector
        from phototrace.semantics.writers import load_writer

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        writer = load_writer(self.name, device)
        return Detector(self.detector, device), writer

    def _batch(self, photos: Sequence[Photo]) -> list[list[Region]]:
        detector, writer = self._models
        from phototrace.semantics.writers import Question, Request

        plan: list[tuple[int, Box, tuple[str, str, int, str], Detection | None]] = []
        for n, photo in enumerate(photos):
            whole = Box(x=0, y=0, width=photo.pixels.shape[1], height=photo.pixels.shape[0])
            plan += [(n, whole, question, None) for question in SCENE_QUESTIONS]
            plan += [(n, one.box, OBJECT_QUESTION, one) for one in main_objects(detector.detect(photo.pixels), whole)]
        requests = [Request(n, box, Question(*question[:3])) for n, box, question, _ in plan]
        answers = writer.write([photo.pixels for photo in photos], requests)
        regions: list[list[Region]] = [[] for _ in photos]
        for (n, box, question, found), (text, sure) in zip(plan, answers, strict=True):
            if text.strip():
                caption = LOOSE_END.sub("", question[3] + text)
                label, sure = (found.label, sure * found.confidence) if found else (None, sure)
                regions[n].append(Region(box=_full_size(box, photos[n]), caption=caption, confidence=sure, label=label))
        return [sorted(own, key=lambda region: -region.confidence) for own in regions]


def main_objects(detections: Sequence["Detection"], whole: Box) -> list["Detection"]:
    """The most prominent object of each class: one elephant matters more than a fourth pedestrian."""
    nameable = [one for one in detections if SMALLEST <= one.box.area / whole.area <= LARGEST]
    by_class: dict[str, Detection] = {}
    for one in sorted(nameable, key=lambda one: -(one.confidence**4) * one.box.area**0.5):
        by_class.setdefault(one.label, one)
    return list(by_class.values())[:MAX_OBJECTS]


def _full_size(box: Box, photo: Photo) -> Box:
    across, down = photo.width / photo.pixels.shape[1], photo.height / photo.pixels.shape[0]
    left, top, right, bottom = box.corners
    return Box.from_corners(left * across, top * down, right * across, bottom * down)
