"""Choosing, for each pasted piece, the one image that gave it and the one that first received it."""

from collections.abc import Iterator, Mapping

import networkx as nx
import numpy as np

from phototrace.images import Box
from phototrace.matching.geometry import inverse, project
from phototrace.provenance.evidence import Candidate
from phototrace.provenance.links import ChangedRegion, Link
from phototrace.provenance.solving.constraints import LEAST_CONFIDENCE, Constraints

SAME_PIECE = 0.4


def donor_links(constraints: Constraints, edits: list[Link], family: Mapping[int, int]) -> Iterator[Link]:
    """Surest first. A link is left out if its piece already has a donor, or if it would close a cycle."""
    candidates = constraints.candidates
    history = nx.DiGraph([link.ends for link in edits])
    confirmed = constraints.required - history.edges
    history.add_nodes_from(family)
    parent_link = {link.target: link for link in edits}
    offers = {
        ends: _as_link(one, candidates[ends[::-1]])
        for ends, one in candidates.items()
        if ends in confirmed or (family[ends[0]] != family[ends[1]] and min(one.donated, one.donor) >= LEAST_CONFIDENCE)
    }
    chosen: list[Link] = []
    for offer in sorted(offers.values(), key=lambda link: (link.ends not in confirmed, -link.confidence, link.ends)):
        earliest = _at_first_appearance(offer, parent_link)
        # A later version that only inherited the piece can score a little above the one that received it.
        is_seen_arriving = earliest.target in parent_link and offer.source not in constraints.decided_on
        is_seen_arriving = is_seen_arriving and earliest.confidence >= LEAST_CONFIDENCE
        link = offer if offer.ends in confirmed else offers.get(earliest.ends, earliest if is_seen_arriving else offer)
        if link.ends in constraints.forbidden or history.has_edge(*link.ends) or nx.has_path(history, *link.ends[::-1]):
            continue
        is_taken = any(
            _overlap(rival.region, earliest.region) > SAME_PIECE or family[rival.source] == family[link.source]
            for rival in chosen
            if rival.target == earliest.target
        )
        if link.ends in confirmed or not is_taken:
            history.add_edge(*link.ends)
            chosen.append(earliest)
            yield link


def _as_link(ahead: Candidate, back: Candidate) -> Link:
    direction = ahead.donated / max(ahead.donated + back.donated, 1e-9)
    return ahead.as_donor.model_copy(update={"confidence": ahead.donor, "direction_confidence": direction})


def _at_first_appearance(link: Link, parent_link: Mapping[int, Link]) -> Link:
    """A piece is handed down to every later version, so follow it up to the edit that changed its region."""
    while link.region and (step := parent_link.get(link.target)) and not _overlap(step.region, link.region):
        if step.homography is None:
            break
        back = inverse(np.array(step.homography))
        left, top, right, bottom = link.region.corners
        outline = project(back, np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float))
        region = Box.from_corners(*np.maximum(outline.min(0), 0), *outline.max(0))
        homography = tuple(map(tuple, (back @ np.array(link.homography)).tolist()))
        outlines = (np.rint(project(back, np.array(one.outline, float))).clip(0).tolist() for one in link.regions)
        regions = tuple(ChangedRegion(outline=outline, change="added") for outline in outlines)
        moved = {"target": step.source, "region": region, "regions": regions, "homography": homography}
        link = link.model_copy(update=moved | {"confidence": min(link.confidence, step.confidence)})
    return link


def _overlap(a: Box | None, b: Box | None) -> float:
    return a.shared_area(b) / min(a.area, b.area) if a and b else 0.0
