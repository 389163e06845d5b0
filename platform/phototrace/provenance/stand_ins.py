"""Comparing pairs that were passed over at first, once a decision has cut a family in two."""

from collections.abc import Callable, Iterator
from itertools import combinations

import networkx as nx

from phototrace.errors import PhototraceError
from phototrace.images import ImageFile
from phototrace.provenance.build import build_graph
from phototrace.provenance.graph import Node, ProvenanceGraph
from phototrace.provenance.revise import originals, with_decisions

MOST_PAIRS = 12


def rejoined(before: ProvenanceGraph, after: ProvenanceGraph, read: Callable[[Node], ImageFile]) -> ProvenanceGraph:
    """`after`, solved again with the nearest pairs across each cut, until its families are whole or none is left."""
    tried = 0
    for pair in _pairs_across(before, after):
        if (tried := tried + 1) > MOST_PAIRS or not (evidence := after.evidence):
            break
        ends = sorted(pair, key=lambda at: after.nodes[at].file)
        try:
            found = build_graph([read(after.nodes[at]) for at in ends]).evidence
        except PhototraceError:  # The decision must go ahead all the same.
            continue
        if found:
            more = (*evidence.candidates, *found.renumbered(ends).candidates)
            after = after.model_copy(update={"evidence": evidence.model_copy(update={"candidates": more})})
    return with_decisions(after, after.decisions) if tried else after


def _pairs_across(before: ProvenanceGraph, after: ProvenanceGraph) -> Iterator[tuple[int, int]]:
    """Those not yet compared, nearest in the old tree first."""
    if after.evidence is None:
        return
    tree = nx.relabel_nodes(before.to_networkx(donors=False).to_undirected(), lambda at: before.nodes[at].file)
    position = {after.nodes[at].file: at for at in originals(after)}
    family = {after.nodes[at].file: number for number, one in enumerate(after.families) for at in one.members}
    settled = {frozenset(one.as_edit.ends) for one in after.evidence.candidates}
    settled |= {frozenset(one.ends) for one in after.decisions if one.verdict == "reject"}
    pairs = []
    for members in nx.connected_components(tree):
        if len({family[name] for name in members & position.keys()}) > 1:
            steps = dict(nx.all_pairs_shortest_path_length(tree.subgraph(members)))
            across = (
                pair
                for pair in combinations(sorted(members & position.keys()), 2)
                if family[pair[0]] != family[pair[1]]
            )
            pairs += [(steps[a][b], position[a], position[b]) for a, b in across]
    yield from ((a, b) for _, a, b in sorted(pairs) if frozenset((a, b)) not in settled)
