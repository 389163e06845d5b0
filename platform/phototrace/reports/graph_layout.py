"""Where each image goes in a drawing of a graph: parents above their children, families side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from phototrace.provenance.graph import Family, ProvenanceGraph

MIN_COLUMNS = 7
Place = tuple[float, int]
"""Column and row."""


@dataclass(frozen=True)
class Layout:
    places: dict[int, Place]
    columns: float
    rows: int


def lay_out(graph: ProvenanceGraph) -> Layout:
    """Groups that share no link or relation are packed in shelves, the largest first."""
    links, families = graph.to_networkx(), graph.families
    links.add_edges_from(one.nodes for one in graph.related)
    groups = sorted(nx.weakly_connected_components(links), key=lambda group: (-len(group), min(group)))
    blocks = [_block(graph, [one for one in families if one.members[0] in group]) for group in groups]
    limit = max(MIN_COLUMNS, *(block.columns for block in blocks))
    places: dict[int, Place] = {}
    left, top, bottom = 0.0, 0, 0
    for block in blocks:
        if left + block.columns > limit:
            left, top = 0.0, bottom
        places |= {node: (left + column, top + row) for node, (column, row) in block.places.items()}
        left, bottom = left + block.columns, max(bottom, top + block.rows)
    return Layout(places, max(column for column, _ in places.values()) + 1, bottom)


def _block(graph: ProvenanceGraph, families: list[Family]) -> Layout:
    """Each donor's family goes in the nearest free space, one row above the image that it gave to."""
    versions = graph.to_networkx(donors=False).to_undirected()
    donations = [link.ends for link in graph.links if link.kind == "donor"]
    places: dict[int, Place] = {}
    waiting = list(families)
    while waiting:
        family, (ours, wanted) = next(_attachments(waiting, donations, places), (waiting[0], (None, (0.0, 0))))
        waiting.remove(family)
        root = nx.center(versions.subgraph(family.members))[0] if family.earliest is None else family.earliest
        tree = _tree(nx.bfs_tree(versions, root))
        column, row = tree[root if ours is None else ours]
        places |= _in_free_space(tree, (wanted[0] - column, wanted[1] - row), places)
    left, top = (min(values) for values in zip(*places.values(), strict=True))
    places = {node: (column - left, row - top) for node, (column, row) in places.items()}
    return Layout(places, *(max(values) + 1 for values in zip(*places.values(), strict=True)))


def _attachments(
    waiting: list[Family], donations: list[tuple[int, int]], places: dict[int, Place]
) -> Iterator[tuple[Family, tuple[int, Place]]]:
    for family in waiting:
        for donor, receiver in donations:
            for ours, theirs, step in ((donor, receiver, -1), (receiver, donor, 1)):
                if ours in family.members and theirs in places:
                    yield family, (ours, (places[theirs][0], places[theirs][1] + step))


def _tree(tree: nx.DiGraph) -> dict[int, Place]:
    """Subtrees are pushed together until they touch, and each parent is centred over its children."""
    below: dict[int, dict[int, Place]] = {}
    for node in reversed(list(tree)):
        places: dict[int, Place] = {}
        for child in tree[node]:
            subtree, right_edge = below.pop(child), {row: column for column, row in sorted(places.values())}
            shift = max(
                (right_edge[row] + 1 - column for column, row in subtree.values() if row in right_edge), default=0
            )
            places |= {one: (column + shift, row) for one, (column, row) in subtree.items()}
        middle = max((places[child][0] for child in tree[node]), default=0) / 2
        below[node] = {node: (0.0, 0)} | {one: (column - middle, row + 1) for one, (column, row) in places.items()}
    return below.popitem()[1]


def _in_free_space(tree: dict[int, Place], offset: Place, taken: dict[int, Place]) -> dict[int, Place]:
    sideways = 0.0
    while True:
        moved = {node: (column + offset[0] + sideways, row + offset[1]) for node, (column, row) in tree.items()}
        if not any(a[1] == b[1] and abs(a[0] - b[0]) < 1 for a in moved.values() for b in taken.values()):
            return moved
        sideways = -sideways if sideways > 0 else 0.5 - sideways
