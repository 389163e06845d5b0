"""The default dense captioner: a detector boxes objects, a namer names them, and a writer describes them."""

import threading
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from phototrace.images import Box, Photo
from phototrace.semantics.captioner import DEFAULT_DETECTOR, Region
from phototrace.semantics.hub import model_version
from phototrace.semantics.questions import ABOUT_THE_SCENE, Question, about_an_object

if TYPE_CHECKING:
    from phototrace.semantics.detector import Detection, Detector
    from phototrace.semantics.namer import Namer
    from phototrace.semantics.writers import Writer

RECIPE = 2
"""Raise it whenever a change here, in the detector, the namer, the questions or the writers changes captions."""
MAX_NAMED, MAX_OBJECTS = 5, 3
SMALLEST, LARGEST = 0.004, 0.7
"""An object's share of the picture. Smaller ones cannot be named, and larger ones are the scene itself."""
BATCH = 8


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
    def _models(self) -> tuple["Detector", "Namer", "Writer"]:
        import torch
        from transformers.utils import logging

        from phototrace.semantics.detector import Detector
        from phototrace.semantics.namer import Namer
        from phototrace.semantics.writers import load_writer

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        writer = load_writer(self.name, device)
        return Detector(self.detector, device), Namer(device), writer

    def _batch(self, photos: Sequence[Photo]) -> list[list[Region]]:
        detector, namer, writer = self._models
        from phototrace.semantics.writers import Request

        plan: list[tuple[int, Box, Question, Detection | None]] = []
        for n, photo in enumerate(photos):
            whole = Box(x=0, y=0, width=photo.pixels.shape[1], height=photo.pixels.shape[0])
            named = namer.name(photo.pixels, prominent(detector.detect(photo.pixels), whole, 2)[:MAX_NAMED])
            plan += [(n, whole, question, None) for question in ABOUT_THE_SCENE]
            plan += [(n, one.box, about_an_object(one.label), one) for one in prominent(named, whole, 1)[:MAX_OBJECTS]]
        answers = writer.write([photo.pixels for photo in photos], [Request(n, question) for n, _, question, _ in plan])
        regions: list[list[Region]] = [[] for _ in photos]
        for (n, box, question, found), (text, sure) in zip(plan, answers, strict=True):
            if found or text.strip():
                label, sure = (found.label, sure * found.confidence) if found else (None, sure)
                box, caption = _full_size(box, photos[n]), question.caption(text)
                regions[n].append(Region(box=box, caption=caption, confidence=sure, label=label))
        return [sorted(own, key=lambda region: -region.confidence) for own in regions]


def prominent(detections: Sequence["Detection"], whole: Box, per_class: int) -> list["Detection"]:
    """One of each class comes before a second of any: one elephant matters more than a fourth pedestrian."""
    nameable = [one for one in detections if SMALLEST <= one.box.area / whole.area <= LARGEST]
    seen: Counter[str] = Counter()
    rounds: list[list[Detection]] = [[] for _ in range(per_class)]
    for one in sorted(nameable, key=lambda one: -(one.confidence**4) * one.box.area**0.5):
        if seen[one.label] < per_class:
            rounds[seen[one.label]].append(one)
        seen[one.label] += 1
    return [one for each in rounds for one in each]


def _full_size(box: Box, photo: Photo) -> Box:
    across, down = photo.width / photo.pixels.shape[1], photo.height / photo.pixels.shape[0]
    left, top, right, bottom = box.corners
    return Box.from_corners(left * across, top * down, right * across, bottom * down)
