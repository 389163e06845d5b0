"""What the solver may and must link, given the evidence and the decisions that stand."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from phototrace.matching.geometry import project
from phototrace.provenance.decisions import Decision, overruled
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.links import ChangedRegion, Edit, Link
from phototrace.provenance.solving.trees import SCORE_RANGE, Ends

SAME_PHOTO = 0.5
LEAST_CONFIDENCE = 0.5
"""Anything less is no link, unless it keeps whole a family that an analyst has decided on."""


@dataclass
class Constraints:
    found: Mapping[Ends, Candidate]
    """As the evidence has them."""
    candidates: dict[Ends, Candidate]
    """Those that may be links, with an analyst's word in place of the odds where there is one."""
    roots: dict[int, float]
    required: set[Ends]
    orders: list[Ends]
    """Each pair whose order is known, the required links among them."""
    decided_on: set[int]
    forbidden: set[Ends] = field(default_factory=set)
    """Directions that would break an order."""

    def forbid_a_breach(self, links: Sequence[Link]) -> bool:
        """If these links run against the known orders, rules out the least sure one that does."""
        free = {link.ends: link for link in links if link.ends not in self.orders}
        try:
            cycle = nx.find_cycle(nx.DiGraph([*(link.ends for link in links), *self.orders]))
        except nx.NetworkXNoCycle:
            return False
        self.forbidden.add(min(free.keys() & cycle, key=lambda ends: (free[ends].direction_confidence, ends)))
        return True

    def marked(self, link: Link, own: Collection[Ends]) -> Link:
        """`own` is what the evidence alone links."""
        turned = link.ends[::-1] in own
        if link.ends in self.required:
            found = self.found.get(link.ends)
            odds = 0 if found is None else found.same_photo if link.kind == "edit" else found.donor
            decided = "confirmed" if link.ends in own else "reversed" if turned else "drawn"
            link = link.model_copy(
                update={"decided": decided, "confirmed": True, "confidence": min(link.confidence, odds)}
            )
        elif turned or (link.ends not in own and (link.direction_confidence or 0) < 0.5):
            link = link.model_copy(update={"decided": "forced"})
        if link.decided and link.decided != "confirmed":
            link = link.model_copy(update={"reasons": ()})
        return _with_changes_of(self.found[link.ends[::-1]].as_edit, link) if turned else link


def with_kind(evidence: Evidence, decision: Decision) -> Decision:
    if decision.kind or not decision.links:
        return decision
    pair = [one for one in evidence.candidates if {*one.as_edit.ends} == {*decision.ends}]
    pasted = any(one.donated > one.same_photo for one in pair) and all(one.same_photo <= SAME_PHOTO for one in pair)
    return decision.model_copy(update={"kind": "donor" if pasted else "edit"})


def constrain(evidence: Evidence, decisions: Sequence[Decision]) -> Constraints:
    losers = overruled(decisions)
    standing = [one for at, one in enumerate(decisions) if at not in losers]
    rejected = {frozenset(one.ends) for one in standing if one.verdict == "reject"}
    rejected |= {frozenset(one.nodes) for one in evidence.related}
    rejected -= {frozenset(one.ends) for one in standing if one.links}
    found = {one.as_edit.ends: one for one in evidence.candidates}
    candidates = {ends: one for ends, one in found.items() if frozenset(ends) not in rejected}
    for one in standing:
        for ends in (one.ends, one.ends[::-1]) if one.links else ():
            candidates[ends] = (found.get(ends) or _unaligned(*ends)).model_copy(
                update={"same_photo": float(one.kind == "edit")}
            )
    return Constraints(
        found,
        candidates,
        roots={end: 0.0 for one in standing for end in one.ends} | evidence.root_scores,
        required={one.ends for one in standing if one.links},
        decided_on={end for one in standing for end in one.ends},
        orders=[one.ends for one in standing if one.verdict != "reject"],
    )


def _unaligned(source: int, target: int) -> Candidate:
    link = Link(source=source, target=target, confidence=0)
    as_donor = link.model_copy(update={"kind": "donor"})
    return Candidate(as_edit=link, as_donor=as_donor, same_photo=0, parent_score=-SCORE_RANGE, donated=0, donor=0)


def _with_changes_of(back: Link, link: Link) -> Link:
    """Two pictures differ in the same places whichever came first."""
    if link.kind != "edit" or link.region or not back.source_region or not link.homography:
        return link
    outlines = (project(np.array(link.homography), np.array(one.outline, float)) for one in back.regions)
    return link.model_copy(
        update={
            "region": back.source_region,
            "source_region": back.region,
            "regions": tuple(ChangedRegion(outline=np.rint(outline).tolist()) for outline in outlines),
            "edits": (*link.edits, Edit(kind="changed", amount="the two differ in part of the picture")),
        }
    )
