"""Setting evaluations beside each other, and beside the paper's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phototrace.evaluation.results import Evaluation
from phototrace.evaluation.summary import Summary, summarise

TIE = 1e-9


class Difference(NamedTuple):
    """The second run's score less the first's, case by case."""

    summary: Summary
    better: int
    same: int
    worse: int

    @property
    def is_clear(self) -> bool:
        """Whether the 95% interval leaves out zero."""
        low, high = self.summary.low, self.summary.high
        return low is not None and high is not None and (low > 0 or high < 0)


class PaperFigures(NamedTuple):
    """Means, each with its standard deviation over the cases."""

    dataset: str
    method: str
    vo: tuple[float, float]
    eo: tuple[float, float]
    veo: tuple[float, float]


PAPER = "Learning Transformation-Aware Embeddings for Image Forensics, Tables 2 and 3"
NC2017, MFC18 = "NC2017-Dev1-Beta4, 65 cases", "MFC18-Dev1-Ver1, 258 cases"
PAPER_FIGURES = (
    PaperFigures(NC2017, "SURF", (0.90, 0.08), (0.65, 0.16), (0.78, 0.11)),
    PaperFigures(NC2017, "LIFT", (0.79, 0.18), (0.39, 0.23), (0.60, 0.19)),
    PaperFigures(NC2017, "DELF", (0.86, 0.18), (0.59, 0.23), (0.73, 0.19)),
    PaperFigures(NC2017, "DeepMatching", (0.59, 0.37), (0.28, 0.25), (0.44, 0.30)),
    PaperFigures(NC2017, "AlexNet", (1.00, 0.00), (0.61, 0.15), (0.81, 0.08)),
    PaperFigures(NC2017, "ResNet-18", (1.00, 0.00), (0.61, 0.17), (0.81, 0.08)),
    PaperFigures(NC2017, "TAE", (1.00, 0.00), (0.66, 0.14), (0.83, 0.07)),
    PaperFigures(MFC18, "SURF", (0.89, 0.17), (0.65, 0.20), (0.78, 0.17)),
    PaperFigures(MFC18, "DELF", (0.84, 0.22), (0.59, 0.25), (0.72, 0.22)),
    PaperFigures(MFC18, "ResNet-18", (0.99, 0.01), (0.62, 0.17), (0.82, 0.08)),
    PaperFigures(MFC18, "TAE", (0.99, 0.01), (0.67, 0.17), (0.84, 0.08)),
)


def difference(pairs: Sequence[tuple[str, float, float]]) -> Difference:
    """From at least one (case, first score, second score)."""
    gains = [second - first for _, first, second in pairs]
    better, worse = sum(gain > TIE for gain in gains), sum(gain < -TIE for gain in gains)
    return Difference(summarise(gains, bounds=(-1.0, 1.0)), better, len(gains) - better - worse, worse)


def latest(newest_first: Iterable[Evaluation]) -> list[Evaluation]:
    """The newest complete run of each method and model on each data set, or if there is none the newest begun."""
    kept: dict[tuple[object, ...], Evaluation] = {}
    for one in newest_first:
        key = one.dataset, one.folder, one.mode, one.method, one.model
        if key not in kept or (one.complete and not kept[key].complete):
            kept[key] = one
    return list(kept.values())


def on_earlier_cases(newest_first: Iterable[Evaluation]) -> set[int]:
    """The complete runs whose folder held other cases when a newer run was made."""
    newest: dict[str, int | None] = {}
    complete = (one for one in newest_first if one.complete)
    return {one.id for one in complete if newest.setdefault(one.folder, one.cases_digest) != one.cases_digest}
