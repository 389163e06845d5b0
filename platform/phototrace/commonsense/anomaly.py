"""One thing that may be odd in a scene, with its weight and its grounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from phototrace.commonsense.cooccurrence import PairCount
from phototrace.commonsense.patterns import Pattern
from phototrace.commonsense.scene import Statement


@dataclass(frozen=True)
class Anomaly:
    subject: str
    relation: str
    object: str | None
    weight: float
    counts: PairCount | None = None
    pattern: Pattern | None = None
    statement: Statement | None = None
    """The caption, where no rule but only doubt of its words speaks against it."""
    misfit: float = 0
    doubt: float = 0
    """These two are part of `weight`."""

    @property
    def parts(self) -> list[str]:
        return [self.subject, self.relation, *filter(None, [self.object])]

    @property
    def things(self) -> frozenset[str]:
        return about(self.parts)

    @property
    def is_ruled_out(self) -> bool:
        """An Abnormal Rule added by hand is an order, whatever the threshold."""
        return self.pattern is not None and self.pattern.origin == "hand"


def about(outline: Sequence[str]) -> frozenset[str]:
    """Its first two things, or its one thing and what that does."""
    return frozenset(outline[:3:2] if len(outline) > 2 else outline)
