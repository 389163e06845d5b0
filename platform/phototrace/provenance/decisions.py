"""An analyst's word on a pair of images, and which decisions stand when they clash."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

import networkx as nx
from pydantic import AfterValidator, BaseModel

from phototrace.errors import InputError
from phototrace.text import printable

MAX_NOTE = 2000


def _checked_note(text: str) -> str:
    if len(text) > MAX_NOTE:
        raise InputError(f"a note or address may have at most {MAX_NOTE:,} characters")
    return printable(text).strip()


type Note = Annotated[str, AfterValidator(_checked_note)]
type Ruling = Literal["confirm", "reject", "reverse", "draw", "order"]


class FoundLink(BaseModel, frozen=True):
    """The link that the evidence alone gave between a decision's two images."""

    reversed: bool
    """It ran from the decision's target to its source."""
    confidence: float
    direction_confidence: float | None


class Decision(BaseModel, frozen=True):
    """`confirm`, `reverse` and `draw` all say that `target` was made from `source`, and differ in what the graph showed
    until then. `reject` says that neither was made directly from the other, and `order` that `source` is the earlier.
    """

    source: int
    target: int
    verdict: Ruling
    kind: Literal["edit", "donor"] | None = None
    """Left out, the evidence chooses."""
    note: Note = ""
    made_at: datetime | None = None
    """None where the release that stored it kept neither this nor `found`."""
    found: FoundLink | None = None

    @property
    def ends(self) -> tuple[int, int]:
        return self.source, self.target

    @property
    def links(self) -> bool:
        return self.verdict not in ("reject", "order")


def overruled(decisions: Sequence[Decision]) -> dict[int, int]:
    """For each decision that no longer holds, by position, the later one that it gave way to.

    Those that stand close no cycle and give no image two hosts.
    """
    losers: dict[int, int] = {}
    on_pair: dict[frozenset[int], int] = {}
    hosts: dict[int, int] = {}
    earlier = nx.DiGraph()
    for at, one in reversed(list(enumerate(decisions))):
        pair, hosting = frozenset(one.ends), one.links and one.kind != "donor"
        earlier.add_nodes_from(pair)
        if one.verdict != "order" and pair in on_pair:
            losers[at] = on_pair[pair]
        elif hosting and one.target in hosts:
            losers[at] = hosts[one.target]
        elif one.verdict != "reject" and nx.has_path(earlier, one.target, one.source):
            steps = nx.utils.pairwise(nx.shortest_path(earlier, one.target, one.source))
            losers[at] = max((earlier.edges[step]["at"] for step in steps), default=at)
        else:
            if one.verdict != "order":
                on_pair[pair] = at
            if one.verdict != "reject":
                earlier.add_edge(*one.ends, at=at)
            if hosting:
                hosts[one.target] = at
    return losers
