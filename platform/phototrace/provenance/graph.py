"""The result of every method: images, and the links between them."""

from typing import Any

import networkx as nx
from pydantic import BaseModel

from phototrace.images import Metadata, Photo, Skipped
from phototrace.provenance.evidence import Evidence
from phototrace.provenance.links import Edit, EditKind, Link

__all__ = ["Edit", "EditKind", "Family", "Link", "Node", "ProvenanceGraph"]


class Node(BaseModel, frozen=True):
    file: str
    sha256: str
    width: int
    height: int
    format: str
    notes: tuple[str, ...] = ()
    metadata: Metadata = Metadata()

    @classmethod
    def of(cls, photo: Photo) -> Node:
        return cls(**{name: getattr(photo, name) for name in cls.model_fields})


class Family(BaseModel, frozen=True):
    """The versions of one photo. A donor belongs to a family of its own."""

    members: tuple[int, ...]
    earliest: int | None
    """The first among those supplied, which need not be the original. None where links have no direction."""


class ProvenanceGraph(BaseModel, frozen=True):
    method: str
    model: str | None = None
    """The id of the embedding model, where the method uses one."""
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    skipped: tuple[Skipped, ...] = ()
    evidence: Evidence | None = None
    """What `auto` weighed, kept so that the graph can be solved again under an analyst's decisions."""

    @property
    def directed(self) -> bool:
        return self.method == "auto"

    @property
    def families(self) -> list[Family]:
        """Largest first. An image with no other version is a family of one."""
        versions = self.to_networkx(donors=False)
        groups = sorted(map(sorted, nx.weakly_connected_components(versions)), key=lambda group: (-len(group), group))
        return [
            Family(members=tuple(group), earliest=min(group, key=versions.in_degree) if self.directed else None)
            for group in groups
        ]

    def to_networkx(self, donors: bool = True) -> nx.DiGraph:
        """Nodes are positions in `nodes`; each edge has its `link`."""
        graph = nx.DiGraph()
        graph.add_nodes_from(range(len(self.nodes)))
        graph.add_edges_from((*link.ends, {"link": link}) for link in self.links if donors or link.kind != "donor")
        return graph

    def to_dict(self) -> dict[str, Any]:
        """NIST's system JSON, with our evidence in extra keys."""
        from phototrace.provenance.system_json import to_system_json

        return to_system_json(self)
