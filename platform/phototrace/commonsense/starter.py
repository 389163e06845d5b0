"""The rules and the calibration that ship with phototrace."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from phototrace.captioning.captioner import without_precision
from phototrace.commonsense.results import Described
from phototrace.commonsense.rules import Entry
from phototrace.errors import InputError

DATA = Path(__file__).with_name("data")
PHOTO_CALIBRATION, TEXT_CALIBRATION = DATA / "calibration.json.gz", DATA / "text_calibration.json.gz"


@dataclass(frozen=True)
class StarterFile:
    name: str
    credit: str
    path: Path

    def entries(self) -> Iterator[Entry]:
        if self.path.suffix == ".txt":
            from phototrace.commonsense.rule_files import read_entries

            yield from filter(None, read_entries(self.path, "abnormal"))
            return
        for line in gzip.decompress(self.path.read_bytes()).decode().splitlines():
            text, outline, count = line.split("\t")
            yield Entry(text, "normal", outline, int(count))


FILES = {
    "coco": StarterFile("starter: COCO captions", "COCO Consortium, CC BY 4.0", DATA / "coco.tsv.gz"),
    "regions": StarterFile(
        "starter: Visual Genome regions",
        "Visual Genome (Krishna et al.), CC BY 4.0, as selected by FACTUAL (Li et al.), MIT",
        DATA / "regions.tsv.gz",
    ),
    "triples": StarterFile(
        "starter: Visual Genome triples",
        "Visual Genome (Krishna et al.), CC BY 4.0; VG150 counts from bowen-upenn/scene_graph_commonsense, MIT",
        DATA / "triples.tsv.gz",
    ),
    "densecap": StarterFile(
        "starter: what DenseCap learnt from",
        "COCO's and Visual Genome's captions (CC BY 4.0) cut to one relation, and model-labelled ones",
        DATA / "densecap.tsv.gz",
    ),
    "abnormal": StarterFile(
        "starter: model-labelled statements",
        "Written by a language model for phototrace, from no images",
        DATA / "abnormal.txt",
    ),
}


def calibration(captioner: str | None) -> tuple[str, list[Described]]:
    """Its name, and genuine COCO photos that gave no rule.

    They have the captioner's captions or, with no captioner, people's, standardised and with their doubt.
    """
    name, path = ("COCO captions", TEXT_CALIBRATION) if captioner is None else ("COCO photos", PHOTO_CALIBRATION)
    wanted, photos = captioner and without_precision(captioner), json.loads(gzip.decompress(path.read_bytes()))
    if not (own := [Described.model_validate(one) for one in photos if one.get("captioner") == wanted]):
        raise InputError(
            f"the captioner {captioner} has no calibration, so its false alarms are unknown. "
            "Run `phototrace calibrate` on genuine photos with the same --captioner and --set, or use --mode paper"
        )
    return f"starter: {name}", own
