"""One thing that may be odd in a scene, with its weight and its grounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from phototrace.commonsense.cooccurrence import PairCount
from phototrace.commonsense.patterns import Pattern
from phototrace.commonsense.scene import Statement

NOTABLE = 0.2
"""A ground that weighs less goes unmentioned."""


@dataclass(frozen=True)
class Anomaly:
    subject: str
    relation: str
    object: str | None
    weight: float
    counts: PairCount | None = None
    pattern: Pattern | None = None
    statement: Statement | None = None
    """The caption that it is about, where that is one in particular."""
    size: float = 0
    misfit: float = 0
    pasted: float = 0
    strange: float = 0
    doubt: float = 0
    """These five are part of `weight`. The rest of it comes from the rules."""

    @property
    def contributions(self) -> dict[str, float]:
        others = {name: getattr(self, name) for name in ("size", "misfit", "pasted", "strange", "doubt")}
        weights = {"rules": self.weight - sum(others.values())} | others
        return {name: rounded for name, weight in weights.items() if (rounded := round(weight, 2))}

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
