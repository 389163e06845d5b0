"""Choosing, for each pasted piece, the one image that gave it and the one that first received it."""

from collections.abc import Iterator, Mapping

import networkx as nx
import numpy as np

from phototrace.images import Box
from phototrace.matching.geometry import inverse, project
from phototrace.provenance.constraints import Constraints
from phototrace.provenance.evidence import Candidate
from phototrace.provenance.links import Link

DONATED = 0.5
DIRECT = 0.3
SAME_PIECE = 0.4


def donor_links(constraints: Constraints, edits: list[Link], family: Mapping[int, int]) -> Iterator[Link]:
    """Surest first. A link is left out if its piece already has a donor, or if it would close a cycle.

    A doubtful link is kept only as the one sign that two families touch.
    """
    candidates, rejected = constraints.candidates, constraints.rejected
    history = nx.DiGraph([link.ends for link in edits])
    confirmed = constraints.required - history.edges
    history.add_nodes_from(family)
    parent_link = {link.target: link for link in edits}
    offers = [
        _as_link(one, candidates[ends[::-1]])
        for ends, one in candidates.items()
        if ends in confirmed or (family[ends[0]] != family[ends[1]] and one.donated > DONATED)
    ]
    direct = {
        offer.ends: offer for offer in offers if offer.confidence > DIRECT and frozenset(offer.ends) not in rejected
    }
    chosen: list[Link] = []
    for offer in sorted(offers, key=lambda link: (link.ends not in confirmed, -link.confidence, link.ends)):
        earliest = _at_first_appearance(offer, parent_link)
        is_direct = offer.confidence > DIRECT or offer.ends in confirmed
        # A later version that only inherited the piece can score a little above the one that received it.
        link = offer if offer.ends in confirmed else direct.get(earliest.ends, offer if is_direct else earliest)
        if frozenset(link.ends) in rejected or link.ends in constraints.forbidden:
            continue
        if history.has_edge(*link.ends) or nx.has_path(history, *link.ends[::-1]):
            continue
        families = {family[link.source], family[link.target]}
        is_taken = any(
            (rival.target == earliest.target and _overlap(rival.region, earliest.region) > SAME_PIECE)
            or (rival.target == earliest.target and family[rival.source] == family[link.source])
            or (not is_direct and {family[rival.source], family[rival.target]} == families)
            for rival in chosen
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
        link = link.model_copy(update={"target": step.source, "region": region, "homography": homography})
    return link


def _overlap(a: Box | None, b: Box | None) -> float:
    return a.shared_area(b) / min(a.area, b.area) if a and b else 0.0
