"""A pretrained vision-language model as the captioner. It writes anew about what the shipped DenseCap finds."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from phototrace.captioning.densecap.captioner import SHIPPED, DenseCaptioner
from phototrace.captioning.questions import ABOUT_THE_SCENE, Question, about_an_object
from phototrace.captioning.region import UNNAMED, Region
from phototrace.images import Box, Photo
from phototrace.models.hub import model_version, prepare_device

if TYPE_CHECKING:
    from phototrace.captioning.writers import CaptionWriter


class VisionLanguageCaptioner:
    def __init__(self, name: str) -> None:
        self.name, self.finder = name, DenseCaptioner(SHIPPED)
        self.id, self.max_side = f"{model_version(name)} + {self.finder.id}", self.finder.max_side
        self._busy = threading.Lock()

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        with self._busy:
            return [self._regions(self._writer, photo) for photo in photos]

    @cached_property
    def _writer(self) -> CaptionWriter:
        from phototrace.captioning.writers import load_writer

        return load_writer(self.name, prepare_device())

    def _regions(self, writer: CaptionWriter, photo: Photo) -> list[Region]:
        questions, regions = zip(*self._questions(photo), strict=True)
        written = [
            region.model_copy(update={"caption": question.caption(text), "confidence": region.confidence * sure})
            for question, region, (text, sure) in zip(
                questions, regions, writer.write(photo.pixels, questions), strict=True
            )
            if region.label or text.strip()
        ]
        return sorted(written, key=lambda region: -region.confidence)

    def _questions(self, photo: Photo) -> Iterator[tuple[Question, Region]]:
        """Each with the region that its answer will caption."""
        whole = Box(x=0, y=0, width=photo.width, height=photo.height)
        [found] = self.finder.caption([photo])
        for question in ABOUT_THE_SCENE:
            yield question, Region(box=whole, caption="", confidence=1, strange=found[0].strange)
        objects: dict[Box | None, Region] = {}
        for region in found:
            if region.pasted is not None or (region.label and region.box != whole and region.box not in objects):
                objects[region.box] = region
        for region in objects.values():
            name = region.label or UNNAMED
            yield about_an_object("".join(region.caption.partition(name)[:2]), region.label or "object"), region
