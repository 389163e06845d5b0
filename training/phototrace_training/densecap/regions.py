"""Labelling photos with a captioner, so that a DenseCap can be distilled from it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from phototrace.captioning.captioner import Captioner
from phototrace.captioning.genome.captions import MAX_WORDS, words_of
from phototrace.captioning.genome.layout import Origin, TrueRegion
from phototrace.captioning.genome.writing import MAX_SIDE, NewImage, write_region_set
from phototrace.commonsense.facts import things_in
from phototrace.commonsense.results import Described
from phototrace.commonsense.standardise import tag_words, with_article
from phototrace.errors import InputError
from phototrace.images import ImageFile, Skipped, load_photo
from phototrace.progress import Progress, silent
from phototrace_app.checking.captioning import describe


def label_photos(
    files: Sequence[ImageFile],
    folder: Path,
    captioner: Captioner,
    progress: Progress = silent,
    on_skipped: Callable[[Skipped], None] = lambda _: None,
) -> tuple[int, int]:
    """Returns the numbers of images and regions. Captions are stored as they come, so a rerun does only the rest."""

    def images() -> Iterator[NewImage]:
        seen = set()
        results = (one for batch in describe(files, captioner, progress) for one in batch)
        for file, result in zip(files, results, strict=True):
            if isinstance(result, Skipped):
                on_skipped(result)
            elif result.sha256 in seen:
                on_skipped(Skipped(file=file.name, reason="a copy of an earlier photo"))
            else:
                seen.add(result.sha256)
                yield _new_image(file, result)
        if not seen:
            raise InputError("there is no usable photo to label")

    return write_region_set(folder, images(), Origin(content="genuine", labels=f"model-labelled by {captioner.id}"))


def _new_image(file: ImageFile, described: Described) -> NewImage:
    photo, regions = load_photo(file, MAX_SIDE), []
    for region in described.regions:
        if region.box:
            left, top, right, bottom = (side / photo.scale for side in region.box.corners)
            # An object's bare name marks its box as one that `synth forgeries` can cut out.
            captions = shorten(region.caption), region.label and with_article(region.label)
            regions += [TrueRegion((left, top, right, bottom), caption) for caption in captions if caption]
    return NewImage(photo.pixels, regions, [file.name])


def shorten(caption: str) -> str:
    """Cut after the last noun phrase that fits, since training would drop a long caption. Empty if none fits."""
    words = words_of(caption)
    if len(words) <= MAX_WORDS:
        return " ".join(words)
    tagged = tag_words(caption)
    beginnings = (" ".join(word.text for word in tagged[: thing.end]).replace(" '", "'") for thing in things_in(tagged))
    fitting = [words for words in map(words_of, beginnings) if len(words) <= MAX_WORDS]
    longest = max(fitting, key=len, default=[])
    return " ".join(longest)
