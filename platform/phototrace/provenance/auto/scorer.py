"""The trained network that turns readings into scores. `phototrace train edges` makes one."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from phototrace.models.folder import ModelCard, read_card, read_model_file
from phototrace.models.runtime import open_onnx
from phototrace.provenance.auto.compare import Reading
from phototrace.provenance.links import EditKind

KIND = "edges"
SHIPPED = Path(__file__).with_name("edges")
ONNX = "network.onnx"
EDIT_KINDS: tuple[EditKind, ...] = get_args(EditKind)
HEADS = ("parent", "root", "same_photo", "donated", "donor")


@dataclass(frozen=True)
class Inputs:
    """Readings come in twos, so row `n ^ 1` is the reverse of row `n`."""

    features: np.ndarray
    """(readings, features), NaN where a reading lacks one."""
    targets: np.ndarray
    """(readings,): the row in `incoming` of each reading's target."""
    incoming: np.ndarray
    """(images, most readings): the readings of each image as a target, padded with repeats."""

    @classmethod
    def of(cls, features: np.ndarray, targets: Sequence[int] | np.ndarray) -> "Inputs":
        rows = np.unique(targets, return_inverse=True)[1]
        readings_of = defaultdict(list)
        for reading, row in enumerate(rows.tolist()):
            readings_of[row].append(reading)
        width = max(map(len, readings_of.values()))
        padded = [(readings_of[row] * width)[:width] for row in range(len(readings_of))]
        return cls(features, rows.astype(np.int64), np.array(padded, np.int64))


@dataclass(frozen=True)
class Scores:
    """For one reading. See `Candidate` for their meaning."""

    parent: float
    root: float
    same_photo: float
    donated: float
    donor: float
    edits: dict[EditKind, float]

    @classmethod
    def of(cls, logits: np.ndarray) -> "Scores":
        parent, root = logits[:2].tolist()
        same_photo, donated, donor, *edits = (0.5 + 0.5 * np.tanh(logits[2:].astype(float) / 2)).tolist()
        return cls(parent, root, same_photo, donated, donor, dict(zip(EDIT_KINDS, edits, strict=True)))


def feature_table(readings: Sequence[Reading], names: Sequence[str]) -> np.ndarray:
    rows = [[reading.features.get(name, np.nan) for name in names] for reading in readings]
    return np.array(rows, np.float32).reshape(len(readings), len(names))


class Scorer:
    def __init__(self, folder: Path, card: ModelCard) -> None:
        self.id, self.names = card.id, card.preprocessing["features"]
        self._session = open_onnx(read_model_file(folder, card, ONNX))

    def score(self, readings: Sequence[Reading]) -> list[Scores]:
        if not readings:
            return []
        inputs = Inputs.of(feature_table(readings, self.names), [reading.target for reading in readings])
        return [Scores.of(row) for row in self._session.run(None, vars(inputs))[0]]


def load_scorer(folder: Path | None = None) -> Scorer:
    folder = (folder or SHIPPED).absolute()
    return _load(folder, read_card(folder, KIND).id)


@functools.lru_cache(maxsize=2)
def _load(folder: Path, _id: str) -> Scorer:
    return Scorer(folder, read_card(folder, KIND))
