"""From evidence, and any decisions of an analyst, to the links of the graph."""

from collections.abc import Iterator, Mapping, Sequence

import networkx as nx

from phototrace.provenance.donor_links import donor_links
from phototrace.provenance.evidence import Candidate, Decision, Evidence
from phototrace.provenance.links import Link
from phototrace.provenance.trees import SCORE_RANGE, Ends, best_tree, link_probabilities

SAME_PHOTO = 0.5
MOST_CONFIDENCE = 0.999
"""The scorer was calibrated on too few links to promise more."""


def solve(evidence: Evidence, decisions: Sequence[Decision] = ()) -> list[Link]:
    """A directed acyclic graph. Where decisions clash, the later one holds."""
    verdicts = {frozenset((one.source, one.target)): (at, one) for at, one in enumerate(decisions)}
    standing = [one for _, one in sorted(verdicts.values(), key=lambda entry: -entry[0])]
    rejected = {frozenset((one.source, one.target)) for one in standing if one.verdict == "reject"}
    candidates = {one.as_edit.ends: one for one in evidence.candidates if frozenset(one.as_edit.ends) not in rejected}
    confirmed = _consistent([(one.source, one.target) for one in standing if one.verdict == "confirm"], candidates)
    versions = nx.Graph([ends for ends, one in candidates.items() if one.same_photo > SAME_PHOTO])
    versions.add_nodes_from(evidence.root_scores)
    families = [sorted(members) for members in nx.connected_components(versions)]
    edits = [
        link
        for members in families
        if len(members) > 1
        for link in _edit_links(members, candidates, evidence.root_scores, confirmed)
    ]
    family = {image: number for number, members in enumerate(families) for image in members}
    links = (*edits, *donor_links(candidates, edits, family, confirmed, rejected))
    return [_confirmed(link) if link.ends in confirmed else _capped(link) for link in links]


def _consistent(latest_first: list[Ends], candidates: Mapping[Ends, Candidate]) -> set[Ends]:
    """Confirmed links that give no image two hosts and close no cycle."""
    kept, hosted = nx.DiGraph(), set()
    for source, target in latest_first:
        is_edit = (source, target) in candidates and candidates[source, target].same_photo > SAME_PHOTO
        kept.add_nodes_from((source, target))
        if not (is_edit and target in hosted) and not nx.has_path(kept, target, source):
            kept.add_edge(source, target)
            hosted |= {target} if is_edit else set()
    return set(kept.edges)


def _edit_links(
    members: list[int], candidates: Mapping[Ends, Candidate], roots: Mapping[int, float], confirmed: set[Ends]
) -> Iterator[Link]:
    inside = set(members)
    scores = {
        ends: one.parent_score + 2 * SCORE_RANGE * (ends in confirmed)
        for ends, one in candidates.items()
        if inside.issuperset(ends)
    }
    shares = link_probabilities(scores, {image: roots[image] for image in members})
    for ends in best_tree(shares, confirmed):
        either, candidate = shares[ends] + shares[ends[::-1]], candidates[ends]
        found = {"confidence": min(either, candidate.same_photo), "direction_confidence": shares[ends] / either}
        yield candidate.as_edit.model_copy(update=found)


def _confirmed(link: Link) -> Link:
    return link.model_copy(update={"confidence": 1.0, "direction_confidence": 1.0, "confirmed": True})


def _capped(link: Link) -> Link:
    names = ("confidence", "direction_confidence")
    return link.model_copy(update={name: round(min(getattr(link, name), MOST_CONFIDENCE), 3) for name in names})
