"""The trained network that turns comparisons into scores. `phototrace train edges` makes one."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from phototrace.models.folder import ModelCard, read_card, read_model_file
from phototrace.models.runtime import open_onnx
from phototrace.provenance.comparing.compare import Comparison
from phototrace.provenance.links import EditKind

KIND = "edges"
SHIPPED = Path(__file__).with_name("edges")
ONNX = "network.onnx"
HEADS = ("parent", "root", "same_photo", "same_scene", "common_source", "donated", "donor")
EDIT_KINDS: tuple[EditKind, ...] = (
    *("crop", "scale", "rotation", "shear", "perspective", "mirror", "tone or colour", "blur", "sharpen", "noise"),
    *("recompression", "added text", "border", "local change", "paste", "redrawn"),
)
OUTPUTS = (*HEADS, *EDIT_KINDS)
UNLISTED_OUTPUTS = tuple(name for name in OUTPUTS if name not in ("same_scene", "common_source", "redrawn"))
"""Those of a scorer whose card does not list them."""
STAND_INS = {"embedding.excess": "rivals.grain_rank", "embedding.rank": "rivals.grain_rank"}
"""For the features that a scorer trained by release 0.2.0 asks for, and that are no longer measured."""


@dataclass(frozen=True)
class Inputs:
    """Comparisons come in twos, so row `n ^ 1` is the reverse of row `n`."""

    features: np.ndarray
    """(comparisons, features), NaN where a comparison lacks one."""
    targets: np.ndarray
    """(comparisons,): the row in `incoming` of each comparison's target."""
    incoming: np.ndarray
    """(images, most comparisons): the comparisons of each image as a target, padded with repeats."""

    @classmethod
    def of(cls, features: np.ndarray, targets: Sequence[int] | np.ndarray) -> Inputs:
        rows = np.unique(targets, return_inverse=True)[1]
        comparisons_of = defaultdict(list)
        for comparison, row in enumerate(rows.tolist()):
            comparisons_of[row].append(comparison)
        width = max(map(len, comparisons_of.values()))
        padded = [(comparisons_of[row] * width)[:width] for row in range(len(comparisons_of))]
        return cls(features, rows.astype(np.int64), np.array(padded, np.int64))


@dataclass(frozen=True)
class Scores:
    """For one comparison. See `Candidate` for their meaning."""

    parent: float
    root: float
    same_photo: float
    same_scene: float
    common_source: float
    donated: float
    donor: float
    edits: dict[EditKind, float]

    @property
    def is_version(self) -> bool:
        return self.same_photo > 0.5

    @property
    def related(self) -> bool:
        return max(self.same_photo, self.relation[1], self.donated) > 0.5

    @property
    def relation(self) -> tuple[Literal["same scene", "common source"], float]:
        """The likelier way for the two to belong together with no link, and the chance that they do in either."""
        either = min(1, self.same_scene + self.common_source)
        return "same scene" if self.same_scene > self.common_source else "common source", either

    @classmethod
    def of(cls, logits: np.ndarray, outputs: Sequence[str] = OUTPUTS) -> Scores:
        parent, root = logits[:2].tolist()
        chances = dict(zip(outputs, (0.5 + 0.5 * np.tanh(logits.astype(float) / 2)).tolist(), strict=True))
        relations = {name: chances.get(name, 0.0) for name in HEADS[2:]}
        return cls(parent, root, **relations, edits={kind: chances.get(kind, 0.0) for kind in EDIT_KINDS})


def feature_table(comparisons: Sequence[Comparison], names: Sequence[str]) -> np.ndarray:
    rows = [[comparison.features.get(name, np.nan) for name in names] for comparison in comparisons]
    return np.array(rows, np.float32).reshape(len(comparisons), len(names))


class Scorer:
    def __init__(self, folder: Path, card: ModelCard) -> None:
        self.id, self.names = card.id, [STAND_INS.get(name, name) for name in card.preprocessing["features"]]
        self.outputs = card.preprocessing.get("outputs", UNLISTED_OUTPUTS)
        self._session = open_onnx(read_model_file(folder, card, ONNX))

    def score(self, comparisons: Sequence[Comparison]) -> list[Scores]:
        if not comparisons:
            return []
        inputs = Inputs.of(feature_table(comparisons, self.names), [comparison.target for comparison in comparisons])
        return [Scores.of(row, self.outputs) for row in self._session.run(None, vars(inputs))[0]]


def load_scorer(folder: Path | None = None) -> Scorer:
    folder = (folder or SHIPPED).absolute()
    return _load(folder, read_card(folder, KIND).id)


@functools.lru_cache(maxsize=2)
def _load(folder: Path, _id: str) -> Scorer:
    return Scorer(folder, read_card(folder, KIND))
