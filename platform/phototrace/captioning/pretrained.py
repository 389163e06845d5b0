"""The default dense captioner: a detector boxes objects, a namer names them, and a writer describes them."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from phototrace.captioning.captioner import DEFAULT_DETECTOR, Region
from phototrace.captioning.questions import ABOUT_THE_SCENE, Question, about_an_object
from phototrace.images import Box, Photo, Pixels
from phototrace.models.hub import model_version, prepare_device

if TYPE_CHECKING:
    from phototrace.captioning.detector import Detection, Detector
    from phototrace.captioning.namer import Namer
    from phototrace.captioning.writers import CaptionWriter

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
    def _models(self) -> tuple[Detector, Namer, CaptionWriter]:
        from phototrace.captioning.detector import Detector
        from phototrace.captioning.namer import Namer, Names
        from phototrace.captioning.region_encoder import RegionEncoder
        from phototrace.captioning.writers import load_writer

        device = prepare_device()
        writer = load_writer(self.name, device)
        return Detector(self.detector, device), Namer(RegionEncoder(device), Names.shipped()), writer

    def _batch(self, photos: Sequence[Photo]) -> list[list[Region]]:
        from phototrace.captioning.writers import Request

        plan = [(n, *one) for n, photo in enumerate(photos) for one in self._questions(photo)]
        answers = self._models[2].write([photo.pixels for photo in photos], [Request(n, asked) for n, asked, _ in plan])
        regions: list[list[Region]] = [[] for _ in photos]
        for (n, question, region), (text, sure) in zip(plan, answers, strict=True):
            if region.label or text.strip():
                written = {"caption": question.caption(text), "confidence": region.confidence * sure}
                regions[n].append(region.model_copy(update=written))
        return [sorted(own, key=lambda region: -region.confidence) for own in regions]

    def _questions(self, photo: Photo) -> Iterator[tuple[Question, Region]]:
        """Each with the region that its answer will caption."""
        detector, namer, _ = self._models
        pixels, whole = photo.pixels, Box(x=0, y=0, width=photo.pixels.shape[1], height=photo.pixels.shape[0])
        for question in ABOUT_THE_SCENE:
            yield question, Region(box=_full_size(whole, photo), caption="", confidence=1)
        detections = detector.detect(pixels)
        for one in main_objects(namer, pixels, detections):
            box, misfit = _full_size(one.box, photo), namer.misfit(pixels, one, detections)
            region = Region(box=box, caption="", confidence=one.confidence, label=one.label, misfit=misfit)
            yield about_an_object(one.label), region


def main_objects(namer: Namer, pixels: Pixels, detections: Sequence[Detection]) -> list[Detection]:
    area = pixels.shape[0] * pixels.shape[1]
    nameable = [one for one in detections if SMALLEST <= one.box.area / area <= LARGEST]
    return prominent(namer.name(pixels, prominent(nameable, 2)[:MAX_NAMED]), 1)[:MAX_OBJECTS]


def prominent(detections: Sequence[Detection], per_class: int) -> list[Detection]:
    """One of each class comes before a second of any: one elephant matters more than a fourth pedestrian."""
    seen: Counter[str] = Counter()
    rounds: list[list[Detection]] = [[] for _ in range(per_class)]
    for one in sorted(detections, key=lambda one: -(one.confidence**4) * one.box.area**0.5):
        if seen[one.label] < per_class:
            rounds[seen[one.label]].append(one)
        seen[one.label] += 1
    return [one for each in rounds for one in each]


def _full_size(box: Box, photo: Photo) -> Box:
    across, down = photo.width / photo.pixels.shape[1], photo.height / photo.pixels.shape[0]
    left, top, right, bottom = box.corners
    return Box.from_corners(left * across, top * down, right * across, bottom * down)
