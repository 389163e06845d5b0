"""Making the starter set's Normal Rules and its calibration.

python -m phototrace_training.common_sense.starter rules NAME FILE
python -m phototrace_training.common_sense.starter calibration PHOTOS
"""

import gzip
import json
from collections import Counter
from pathlib import Path

import typer

from phototrace.semantics.captioner import open_captioner
from phototrace.semantics.results import Described
from phototrace.semantics.rule_files import read_entries
from phototrace.semantics.starter import CALIBRATION, FILES
from phototrace_app.captioning import describe_all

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
def calibration(photos: Path, count: int | None = None) -> None:
    from phototrace.images import find_images

    described = describe_all(find_images(photos)[:count], open_captioner())
    records = [one.model_dump(mode="json") for one in described if isinstance(one, Described)]
    _write(CALIBRATION, json.dumps(records))


def _write(path: Path, text: str) -> None:
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    app()
