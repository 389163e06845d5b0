"""The analyst's part of a case, set against its graph: the timeline, and which decisions still hold."""

from collections.abc import Sequence
from typing import Any, Protocol

import networkx as nx
from pydantic import BaseModel

from phototrace.provenance.contradictions import Linked
from phototrace.provenance.decisions import Decision, overruled
from phototrace.provenance.sightings import Sighting


class Recorded(Linked, Protocol):
    """A graph."""

    @property
    def decisions(self) -> Sequence[Decision]: ...
    @property
    def sightings(self) -> Sequence[Sighting]: ...


class TimelineEntry(BaseModel, frozen=True):
    node: int
    sighting: Sighting
    seen_before_source: int | None
    """The nearest of the images that the graph derives this one from, and that was first seen later than it."""


def timeline(graph: Recorded) -> list[TimelineEntry]:
    """Earliest first, and last those with no time."""
    position = {node.file: at for at, node in enumerate(graph.nodes)}
    dated = {position[one.file]: one for one in graph.sightings if one.first_seen}
    twins = {link.target: link.source for link in graph.links if link.kind == "copy"}
    # A picture was seen as early as any of its copies was.
    first = {twins.get(at, at): at for at in sorted(dated, key=lambda at: dated[at].moment, reverse=True)}
    sources = nx.DiGraph([link.ends[::-1] for link in graph.links if link.direction_confidence is not None])
    sources.add_nodes_from(position.values())

    def later_source(at: int) -> int | None:
        nearest_first = (first.get(source) for _, source in nx.bfs_edges(sources, twins.get(at, at)))
        return next((one for one in nearest_first if one is not None and dated[at].is_before(dated[one])), None)

    in_order = [*sorted(dated.values(), key=lambda one: one.moment), *(x for x in graph.sightings if not x.first_seen)]
    return [
        TimelineEntry(
            node=position[one.file],
            sighting=one,
            seen_before_source=later_source(position[one.file]) if one.first_seen else None,
        )
        for one in in_order
    ]


def record_json(graph: Recorded) -> dict[str, Any]:
    losers = overruled(graph.decisions)
    return {
        "decisions": [
            one.model_dump(mode="json")
            | {"files": [graph.nodes[end].file for end in one.ends], "overruled_by": losers.get(at)}
            for at, one in enumerate(graph.decisions)
        ],
        "timeline": [
            {"node": one.node, **one.sighting.model_dump(), "seen_before_source": one.seen_before_source}
            for one in timeline(graph)
        ],
    }
