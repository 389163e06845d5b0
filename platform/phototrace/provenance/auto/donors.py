"""Choosing, for each pasted piece, the one image that gave it and the one that first received it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import networkx as nx
import numpy as np

from phototrace.images import Box
from phototrace.provenance.auto.trees import Ends
from phototrace.provenance.evidence import Candidate
from phototrace.provenance.geometry import inverse, project
from phototrace.provenance.links import Link

DONATED = 0.45
DIRECT = 0.3
SAME_PIECE = 0.4


def donor_links(
    candidates: Mapping[Ends, Candidate], edits: list[Link], family: Mapping[int, int], confirmed: set[Ends]
) -> Iterator[Link]:
    """Surest first. A link is left out if its piece already has a donor, or if it would close a cycle."""
    history = nx.DiGraph([link.ends for link in edits])
    history.add_nodes_from(family)
    parent_link = {link.target: link for link in edits}
    offers = [
        _as_link(one, candidates[ends[::-1]], ends in confirmed)
        for ends, one in candidates.items()
        if family[ends[0]] != family[ends[1]] and (one.donated > DONATED or ends in confirmed)
    ]
    taken: dict[int, list[Link]] = defaultdict(list)
    for offer in sorted(offers, key=lambda link: (not link.confirmed, -link.confidence, link.ends)):
        earliest = _at_first_appearance(offer, parent_link)
        link = offer if offer.confidence > DIRECT else earliest
        rivals = taken[earliest.target]
        is_taken = any(
            family[rival.source] == family[link.source] or _overlap(rival.region, earliest.region) > SAME_PIECE
            for rival in rivals
        )
        if (link.confirmed or not is_taken) and not nx.has_path(history, link.target, link.source):
            history.add_edge(*link.ends)
            rivals.append(earliest)
            yield link


def _as_link(ahead: Candidate, back: Candidate, confirmed: bool) -> Link:
    direction = ahead.donated / max(ahead.donated + back.donated, 1e-9)
    verdict = {"confidence": 1.0, "direction_confidence": 1.0, "confirmed": True}
    return ahead.as_donor.model_copy(update=verdict if confirmed else {"direction_confidence": direction})


def _at_first_appearance(link: Link, parent_link: Mapping[int, Link]) -> Link:
    """A piece is handed down to every later version, so follow it up to the edit that changed its region."""
    while link.region and (step := parent_link.get(link.target)) and not _overlap(step.region, link.region):
        back = inverse(np.array(step.homography))
        left, top, right, bottom = link.region.corners
        outline = project(back, np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float))
        region = Box.from_corners(*np.maximum(outline.min(0), 0), *outline.max(0))
        homography = tuple(map(tuple, (back @ link.homography).tolist()))
        link = link.model_copy(update={"target": step.source, "region": region, "homography": homography})
    return link


def _overlap(a: Box | None, b: Box | None) -> float:
    return a.shared_area(b) / min(a.area, b.area) if a and b else 0.0
