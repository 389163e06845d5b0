"""Scoring a search: how much of each labelled case it finds, and how much else."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from pydantic import BaseModel

from phototrace.evaluation.cases import TrueCase
from phototrace.evaluation.summary import Summary, summarise

DEPTHS = (50, 100, 200, 300)
MAIN_DEPTH = 100


class Trial(BaseModel, frozen=True):
    """One search. The probe counts neither as wanted nor as found."""

    case: str
    probe: str
    ranks: dict[str, int | None]
    """Each of the case's other files, with its place among the matches, from 1."""
    donors: tuple[str, ...]
    unrelated: tuple[str, ...]
    seconds: float

    @classmethod
    def of(cls, case: TrueCase, probe: str, found: Sequence[Path], seconds: float) -> Trial:
        names = {file.content: file.name for file in case.files}
        matches = [name for path in found if (name := names.get(path, str(path))) != probe]
        places, wanted = {name: at for at, name in enumerate(matches, 1)}, sorted(case.truth.nodes - {probe})
        donors = {source for (source, _), edits in case.edits.items() if "donor" in map(str.casefold, edits)}
        return cls(
            case=case.name,
            probe=probe,
            ranks={name: places.get(name) for name in wanted},
            donors=tuple(sorted(donors - {probe})),
            unrelated=tuple(name for name in matches if name not in case.truth.nodes),
            seconds=seconds,
        )

    def found(self, names: Sequence[str], depth: int) -> int:
        return sum((self.ranks[name] or depth + 1) <= depth for name in names)


class SearchFigures(BaseModel, frozen=True):
    images: int
    probes: int
    recall: dict[int, Summary]
    """By depth: the mean over the probes."""
    donor_recall: dict[int, float | None]
    """By depth: over all donors, since most probes have none or one."""
    wanted: int
    missed: int
    """At MAIN_DEPTH."""
    donors: int
    matches: int
    unrelated: int
    unrelated_share: float
    median_seconds: float
    trials: tuple[Trial, ...]

    @classmethod
    def of(cls, trials: Sequence[Trial], images: int) -> SearchFigures:
        """Needs at least one trial, and something to find in each."""
        wanted, donors = sum(len(one.ranks) for one in trials), sum(len(one.donors) for one in trials)
        unrelated = sum(len(one.unrelated) for one in trials)
        matches = unrelated + sum(rank is not None for one in trials for rank in one.ranks.values())
        return cls(
            images=images,
            probes=len(trials),
            recall={n: summarise(one.found(list(one.ranks), n) / len(one.ranks) for one in trials) for n in DEPTHS},
            donor_recall={
                n: sum(one.found(one.donors, n) for one in trials) / donors if donors else None for n in DEPTHS
            },
            wanted=wanted,
            missed=wanted - sum(one.found(list(one.ranks), MAIN_DEPTH) for one in trials),
            donors=donors,
            matches=matches,
            unrelated=unrelated,
            unrelated_share=unrelated / max(matches, 1),
            median_seconds=median(one.seconds for one in trials),
            trials=tuple(trials),
        )
