"""Making the starter set's Normal Rules and its calibration.

python -m phototrace_training.common_sense.starter rules NAME FILE
python -m phototrace_training.common_sense.starter calibration PHOTOS
python -m phototrace_training.common_sense.starter text-calibration CAPTIONS.jsonl
"""

import gzip
import json
from collections import Counter
from pathlib import Path

import typer

from phototrace.captioning.captioner import open_captioner
from phototrace.commonsense.caption_files import read_captions
from phototrace.commonsense.plausibility import with_doubts
from phototrace.commonsense.results import Described
from phototrace.commonsense.rule_files import read_entries
from phototrace.commonsense.standardise import standardise
from phototrace.commonsense.starter import FILES, PHOTO_CALIBRATION, TEXT_CALIBRATION
from phototrace.images import find_images
from phototrace_app.checking.captioning import describe_all
from phototrace_app.checking.text_vectors import caption_readings

app = typer.Typer()


@app.command()
def rules(name: str, captions: Path) -> None:
    counts: Counter[str] = Counter()
    outlines: dict[str, str] = {}
    for entry in filter(None, read_entries(captions)):
        counts[entry.text] += entry.count
        outlines[entry.text] = max(entry.outline, outlines.get(entry.text, ""))
    _write(FILES[name].path, "".join(f"{text}\t{outlines[text]}\t{counts[text]}\n" for text in sorted(counts)))


@app.command()
def calibration(photos: Path) -> None:
    described = describe_all(find_images(photos), open_captioner())
    _write_calibration(PHOTO_CALIBRATION, [one for one in described if isinstance(one, Described)])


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
