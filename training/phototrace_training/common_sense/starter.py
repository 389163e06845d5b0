"""Making the starter set's Normal Rules and its calibration.

python -m phototrace_training.common_sense.starter rules NAME FILE
python -m phototrace_training.common_sense.starter densecap-rules CAPTIONS.txt
python -m phototrace_training.common_sense.starter calibration UNSEEN_PHOTOS LEARNT_PHOTOS
python -m phototrace_training.common_sense.starter text-calibration CAPTIONS.jsonl
"""

import gzip
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import typer

from phototrace.captioning.captioner import Region, open_captioner, without_precision
from phototrace.captioning.densecap.architecture import SIGLIP
from phototrace.commonsense.caption_files import read_captions
from phototrace.commonsense.entries import normal_entry
from phototrace.commonsense.plausibility import with_doubts
from phototrace.commonsense.results import Described
from phototrace.commonsense.rule_files import Read, read_entries
from phototrace.commonsense.standardise import standardise
from phototrace.commonsense.starter import FILES, PHOTO_CALIBRATION, TEXT_CALIBRATION
from phototrace.images import find_images
from phototrace.tables import read_lines
from phototrace_app.checking.captioning import describe_all
from phototrace_app.checking.text_vectors import caption_readings
from phototrace_training.densecap.corpus import build_corpus

app = typer.Typer()


@app.command()
def rules(name: str, captions: Path) -> None:
    _write_rules(name, read_entries(captions))


@app.command()
def densecap_rules(captions: Path) -> None:
    corpus = build_corpus(read_lines(captions), SIGLIP.phrases)
    _write_rules("densecap", map(normal_entry, corpus.normal_captions()))


def _write_rules(name: str, entries: Iterable[Read]) -> None:
    counts: Counter[str] = Counter()
    outlines: dict[str, str] = {}
    for entry in filter(None, entries):
        counts[entry.text] += entry.count
        outlines[entry.text] = max(entry.outline, outlines.get(entry.text, ""))
    _write(FILES[name].path, "".join(f"{text}\t{outlines[text]}\t{counts[text]}\n" for text in sorted(counts)))


@app.command()
def calibration(unseen: Path, learnt: Path) -> None:
    """Earlier default captioners keep theirs, so that the checks that they made can be judged again."""
    captioner = open_captioner()
    fresh, known = (
        [one for one in describe_all(find_images(folder), captioner) if isinstance(one, Described)]
        for folder in (unseen, learnt)
    )
    name, described = without_precision(captioner.id), [*fresh, *as_if_unseen(known, fresh)]
    earlier = map(Described.model_validate, json.loads(gzip.decompress(PHOTO_CALIBRATION.read_bytes())))
    own = [one.model_copy(update={"captioner": name}) for one in described]
    _write_calibration(PHOTO_CALIBRATION, [*(one for one in earlier if one.captioner != name), *own])


def as_if_unseen(learnt: list[Described], unseen: list[Described]) -> list[Described]:
    """The traces head is surer of photos that it has learnt from, so their traces are raised by the mean difference."""

    def mean_trace(photos: list[Described]) -> float:
        return fmean(region.pasted for one in photos for region in one.regions if region.pasted is not None)

    gap = max(0, mean_trace(unseen) - mean_trace(learnt))

    def raised(region: Region) -> Region:
        return region if region.pasted is None else region.model_copy(update={"pasted": round(region.pasted + gap, 2)})

    return [one.model_copy(update={"regions": list(map(raised, one.regions))}) for one in learnt]


@app.command()
def text_calibration(captions: Path) -> None:
    def standardised(image: Described) -> Described:
        regions = [one.model_copy(update={"caption": standardise(one.caption)}) for one in image.regions]
        return image.model_copy(update={"regions": regions})

    _write_calibration(
        TEXT_CALIBRATION, list(map(standardised, with_doubts(read_captions(captions), caption_readings)))
    )


def _write_calibration(path: Path, images: list[Described]) -> None:
    _write(path, json.dumps([one.model_dump(mode="json", exclude_defaults=True) for one in images]))


def _write(path: Path, text: str) -> None:
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    app()
