"""Scoring a captioner's boxes and captions against a region set, beside the most-frequent-caption baselines."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from phototrace.captioning.captioner import Captioner
from phototrace.captioning.genome.captions import MAX_WORDS, words_of
from phototrace.captioning.genome.reading import AnnotatedImage, Counts, RegionSet
from phototrace.evaluation.dense_captions import CaptionScores, Found, Tally
from phototrace.images import ImageFile, load_photo
from phototrace.outputs import write_output
from phototrace.progress import Progress, silent
from phototrace.reports.region_picture import SIDE, compare_regions
from phototrace_app.checking.captioning import describe_all

AT_A_TIME = 32
CAPTIONS_COUNTED = 500_000
PICTURES = 20


class DenseEvaluation(BaseModel, frozen=True):
    captioner: str
    labels: str
    counts: Counts
    true_boxes: int
    """After merging."""
    scores: CaptionScores
    different_captions: int
    """A model that writes only a handful has learnt the language and not the pictures, which mAP hides."""
    commonest_caption: str
    """The set's own, which a baseline could not know in advance."""
    on_whole_image: CaptionScores
    """The commonest caption, once for each image. It needs no model."""
    on_found_boxes: CaptionScores
    """The commonest caption on the captioner's own boxes."""


def evaluate_captioner(
    regions: RegionSet, captioner: Captioner, pictures: Path | None = None, progress: Progress = silent
) -> DenseEvaluation:
    """`pictures` is a folder for the first images, with their true and found regions drawn."""
    commonest = commonest_caption(regions)
    own, whole, boxes = Tally(), Tally(), Tally()
    written: set[str] = set()
    for number, (image, found) in enumerate(_captioned(regions, captioner), 1):
        own.add(found, image.regions)
        written.update(one.caption for one in found)
        whole.add([Found((0, 0, image.width, image.height), commonest, 1)], image.regions)
        boxes.add([one._replace(caption=commonest) for one in found], image.regions)
        if pictures and number <= PICTURES:
            write_output(
                pictures / f"{number}.png", compare_regions(load_photo(image.file, SIDE), found, image.regions)
            )
        progress("Scoring", number, 0)
    return DenseEvaluation(
        captioner=captioner.id,
        labels=regions.origin.labels,
        counts=regions.counts,
        true_boxes=own.true_boxes,
        scores=own.scores(),
        different_captions=len(written),
        commonest_caption=commonest,
        on_whole_image=whole.scores(),
        on_found_boxes=boxes.scores(),
    )


def commonest_caption(regions: RegionSet) -> str:
    captions = (words_of(region.phrase) for record in regions.records() for region in record.regions)
    counts = Counter(" ".join(words) for words in islice(captions, CAPTIONS_COUNTED) if 0 < len(words) <= MAX_WORDS)
    return max(counts, key=counts.__getitem__, default="")


def _captioned(regions: RegionSet, captioner: Captioner) -> Iterator[tuple[AnnotatedImage, list[Found]]]:
    """An image that the captioner passes over has no detections, and its true boxes count as missed."""
    images = regions.read()
    while some := list(islice(images, AT_A_TIME)):
        files = [ImageFile(str(number), image.file.content) for number, image in enumerate(some)]
        for image, result in zip(some, describe_all(files, captioner), strict=True):
            found = getattr(result, "regions", [])
            yield image, [Found(one.box.corners, one.caption, one.confidence) for one in found if one.box]
