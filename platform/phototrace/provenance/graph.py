"""The result of every method: images, and the links between them."""

from collections.abc import Iterable, Iterator
from typing import Any

import networkx as nx
from pydantic import BaseModel

import phototrace
from phototrace.images import ImageFile, Skipped
from phototrace.provenance.claimed import ClaimedLink
from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.decisions import Decision
from phototrace.provenance.evidence import Evidence
from phototrace.provenance.links import Edit, EditKind, Link, Related
from phototrace.provenance.nodes import Node
from phototrace.provenance.record import record_json
from phototrace.provenance.sightings import Sighting

__all__ = ["Edit", "EditKind", "Family", "Link", "Node", "ProvenanceGraph"]

LIKELY = 0.5


class Family(BaseModel, frozen=True):
    """The versions of one photo. A donor belongs to a family of its own."""

    members: tuple[int, ...]
    earliest: int | None
    """The first among those supplied, which need not be the original. None where links have no direction."""
    earliest_is_sure: bool = False
    """Whether the direction of every link in the family is sure. If not, `earliest` is only the best guess."""


class ProvenanceGraph(BaseModel, frozen=True):
    method: str
    model: str | None = None
    """The id of the embedding model, where the method uses one."""
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    skipped: tuple[Skipped, ...] = ()
    evidence: Evidence | None = None
    """What `auto` weighed, kept so that the graph can be solved again under an analyst's decisions."""
    claimed: tuple[ClaimedLink, ...] = ()
    """The parents that the files themselves name. They never change `links`."""
    decisions: tuple[Decision, ...] = ()
    sightings: tuple[Sighting, ...] = ()
    _files: tuple[ImageFile, ...] = ()

    def __eq__(self, other: object) -> bool:
        """The same result, whether or not its files are at hand."""
        return isinstance(other, ProvenanceGraph) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash((self.nodes, self.links))

    @property
    def files(self) -> tuple[ImageFile, ...]:
        """What `build_graph` read. A graph loaded from storage has none."""
        return self._files

    def with_files(self, files: Iterable[ImageFile]) -> ProvenanceGraph:
        graph = self.model_copy()
        graph._files = tuple(files)  # type: ignore[misc]
        return graph

    def _repr_png_(self) -> bytes | None:
        """The picture that a notebook shows."""
        return phototrace.draw(self) if self.files else None

    @property
    def directed(self) -> bool:
        return self.method == "auto"

    @property
    def families(self) -> list[Family]:
        """Largest first. An image with no other version is a family of one."""
        versions = self.to_networkx(donors=False)
        groups = sorted(map(sorted, nx.weakly_connected_components(versions)), key=lambda group: (-len(group), group))
        return [self._family(versions, group) for group in groups]

    def _family(self, versions: nx.DiGraph, members: list[int]) -> Family:
        if not self.directed:
            return Family(members=tuple(members), earliest=None)
        first = min(members, key=versions.in_degree)
        steps = [link for *_, link in versions.out_edges(members, data="link") if link.kind == "edit"]
        sure = bool(steps) and not any(link.uncertain for link in steps)
        return Family(members=tuple(members), earliest=first, earliest_is_sure=sure)

    @property
    def related(self) -> list[Related]:
        """The surest relation between each two families, unless the links already say what joins them."""
        family = {at: number for number, one in enumerate(self.families) for at in one.members}
        lineage = nx.DiGraph([(family[link.source], family[link.target]) for link in self.links])
        lineage.add_nodes_from(family.values())
        surest: dict[frozenset[int], Related] = {}
        for one in sorted(self._relations(), key=lambda one: (-one.confidence, one.nodes)):
            a, b = (family[at] for at in one.nodes)
            is_told = a == b or lineage.has_edge(a, b) or lineage.has_edge(b, a)
            if one.relation == "common source":
                is_told = bool((nx.ancestors(lineage, a) | {a}) & (nx.ancestors(lineage, b) | {b}))
            if not is_told and one.confidence >= LIKELY:
                surest.setdefault(frozenset((a, b)), one)
        return sorted(surest.values(), key=lambda one: one.nodes)

    def _relations(self) -> Iterator[Related]:
        """Versions of one photo stay related where no one of them is the likely parent of another."""
        if self.evidence is None:
            return
        yield from self.evidence.related
        decided = {frozenset(one.ends) for one in self.decisions}
        for one in self.evidence.candidates:
            source, target = one.as_edit.ends
            if source < target and one.same_photo > LIKELY and frozenset((source, target)) not in decided:
                yield Related(nodes=(source, target), relation="common source", confidence=LIKELY)

    @property
    def left_out(self) -> tuple[str, ...]:
        """Sentences on evidence that could not be had."""
        return self.evidence.left_out if self.evidence else ()

    def to_networkx(self, donors: bool = True) -> nx.DiGraph:
        """Nodes are positions in `nodes`; each edge has its `link`."""
        graph = nx.DiGraph()
        graph.add_nodes_from(range(len(self.nodes)))
        graph.add_edges_from((*link.ends, {"link": link}) for link in self.links if donors or link.kind != "donor")
        return graph

    def to_dict(self) -> dict[str, Any]:
        """NIST's system JSON, with our evidence in extra keys."""
        contradictions = find_contradictions(self)
        strongest = [0.0] * len(self.nodes)
        for link in self.links:
            for end in link.ends:
                strongest[end] = max(strongest[end], link.confidence)
        nodes = [
            {"id": str(at), **node.model_dump(mode="json")}
            | {"nodeConfidenceScore": strongest[at], "contradictions": contradictions.get(at, [])}
            for at, node in enumerate(self.nodes)
        ]
        return {
            "directed": self.directed,
            "method": self.method,
            "model": self.model,
            "nodes": nodes,
            "links": [link.to_dict(self.directed) for link in self.links],
            "related": [one.model_dump(mode="json") for one in self.related],
            "claimed": [one.model_dump() | {"agreement": one.agreement(self.links)} for one in self.claimed],
            "families": [family.model_dump(mode="json") for family in self.families],
            "skipped": [one.model_dump() for one in self.skipped],
            "leftOut": list(self.left_out),
        } | record_json(self)
