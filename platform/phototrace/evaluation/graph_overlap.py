"""How far a provenance graph overlaps the true one, by the rules of NIST's scorer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from phototrace.provenance.graph import ProvenanceGraph

Edge = tuple[str, str]
"""The names of a link's source and target."""


@dataclass(frozen=True)
class NamedGraph:
    nodes: frozenset[str] = frozenset()
    links: frozenset[Edge] = frozenset()

    @classmethod
    def of(cls, graph: ProvenanceGraph) -> Self:
        names = [node.file for node in graph.nodes]
        return cls(frozenset(names), frozenset((names[link.source], names[link.target]) for link in graph.links))

    @classmethod
    def from_links(cls, links: Iterable[Edge], nodes: Iterable[str] = ()) -> Self:
        """The links, their ends, and any further nodes."""
        edges = frozenset(links)
        return cls(frozenset(nodes).union(*edges), edges)


@dataclass(frozen=True)
class Matching[T]:
    right: frozenset[T]
    missed: frozenset[T]
    false: frozenset[T]

    @classmethod
    def of(cls, found: frozenset[T], true: frozenset[T]) -> Self:
        return cls(found & true, true - found, found - true)

    @property
    def recall(self) -> float:
        return len(self.right) / (len(self.right) + len(self.missed)) if self.right else 0.0


@dataclass(frozen=True)
class GraphOverlap:
    """Right and missed links point the true way; false ones point as they were found."""

    nodes: Matching[str]
    links: Matching[Edge]

    @property
    def vo(self) -> float:
        """Vertex overlap: F1 on the nodes."""
        return _f1(self.nodes)

    @property
    def eo(self) -> float:
        """Edge overlap: F1 on the links."""
        return _f1(self.links)

    @property
    def veo(self) -> float:
        """Vertex and edge overlap: F1 on nodes and links pooled."""
        return _f1(self.nodes, self.links)


def overlap(found: NamedGraph, true: NamedGraph, directed: bool = False) -> GraphOverlap:
    """Undirected, a true link takes one found link that points either way; giving both costs a false link."""
    links = found.links if directed else frozenset(_turned_to_match(link, found, true) for link in found.links)
    return GraphOverlap(Matching.of(found.nodes, true.nodes), Matching.of(links, true.links))


def _turned_to_match(link: Edge, found: NamedGraph, true: NamedGraph) -> Edge:
    turned = link[1], link[0]
    return turned if link not in true.links and turned in true.links and turned not in found.links else link


def _f1(*matchings: Matching) -> float:
    right = sum(len(matching.right) for matching in matchings)
    wrong = sum(len(matching.missed) + len(matching.false) for matching in matchings)
    return 2 * right / (2 * right + wrong) if right else 0.0
