"""From evidence, and any decisions of an analyst, to the links of the graph."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import networkx as nx

from phototrace.provenance.decisions import Decision
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.links import Link
from phototrace.provenance.solving.constraints import LEAST_CONFIDENCE, SAME_PHOTO, Constraints, constrain, with_kind
from phototrace.provenance.solving.donor_links import donor_links
from phototrace.provenance.solving.trees import SCORE_RANGE, Ends, best_tree, link_probabilities

MOST_CONFIDENCE = 0.999
"""The scorer was calibrated on too few links to promise more."""
LEAST_READABLE_SHARE = 1e-6


def solve(evidence: Evidence, decisions: Sequence[Decision] = ()) -> list[Link]:
    """A directed acyclic graph. Where decisions clash, the later one holds.

    Confidences stay the evidence's own. What decisions did to a link is in its `decided`.
    """
    own = _links(constrain(evidence, ()))
    if not decisions:
        return own
    constraints = constrain(evidence, [with_kind(evidence, one) for one in decisions])
    while constraints.forbid_a_breach(links := _links(constraints)):
        pass
    return [constraints.marked(link, {one.ends for one in own}) for link in links]


def _links(constraints: Constraints) -> list[Link]:
    pairs = {frozenset(ends) for ends, one in constraints.candidates.items() if one.same_photo > SAME_PHOTO}
    versions = nx.Graph([tuple(pair) for pair in pairs])
    versions.add_nodes_from(constraints.roots)
    families = [sorted(members) for members in nx.connected_components(versions)]
    family = {image: number for number, members in enumerate(families) for image in members}
    within: list[dict[Ends, Candidate]] = [{} for _ in families]
    for ends, one in constraints.candidates.items():
        if frozenset(ends) in pairs:
            within[family[ends[0]]][ends] = one
    edits = [link for candidates in within if candidates for link in _edit_links(candidates, constraints)]
    touched = {family[image] for image in constraints.decided_on}
    kept = (link for link in edits if link.confidence >= LEAST_CONFIDENCE or family[link.target] in touched)
    return [_capped(link) for link in (*kept, *donor_links(constraints, edits, family))]


def _edit_links(candidates: Mapping[Ends, Candidate], constraints: Constraints) -> Iterator[Link]:
    roots = {image: constraints.roots[image] for image in sorted({source for source, _ in candidates})}
    scores = {ends: one.parent_score for ends, one in candidates.items()}
    own = link_probabilities(scores, roots)
    required, forbidden = constraints.required & scores.keys(), constraints.forbidden & scores.keys()
    tree = _constrained_tree(scores, roots, required, forbidden) if required or forbidden else best_tree(own)
    for ends in tree:
        either = own[ends] + own[ends[::-1]]
        ahead = own[ends] / either
        if either < LEAST_READABLE_SHARE:
            pair = {one: scores[one] for one in (ends, ends[::-1])}
            ahead = link_probabilities(pair, {image: roots[image] for image in ends})[ends]
        ahead = min(ahead, candidates[ends].as_edit.direction_confidence or 1)  # The scorer may set a ceiling.
        found = {"confidence": min(either, candidates[ends].same_photo), "direction_confidence": ahead}
        yield candidates[ends].as_edit.model_copy(update=found)


def _constrained_tree(
    scores: Mapping[Ends, float], roots: Mapping[int, float], required: Collection[Ends], forbidden: Collection[Ends]
) -> list[Ends]:
    """Every pair may stand in, however unlikely it was, so the family stays whole wherever it can."""
    pushed = {
        ends: score + 2 * SCORE_RANGE * ((ends in required) - (ends in forbidden)) for ends, score in scores.items()
    }
    shares, graph = link_probabilities(pushed, roots), nx.DiGraph()
    for ends in sorted(scores.keys() - forbidden):
        likelihood = 2 * shares[ends] + shares[ends[::-1]] + 1e-4 * scores[ends]
        graph.add_edge(*ends, weight=likelihood + 10 * len(roots) * (len(roots) if ends in required else 1))
    return sorted(nx.maximum_branching(graph).edges)


def _capped(link: Link) -> Link:
    names = ("confidence", "direction_confidence")
    return link.model_copy(update={name: round(min(getattr(link, name), MOST_CONFIDENCE), 3) for name in names})
