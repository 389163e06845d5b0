"""Joining provenance and common sense: which edit brought in the content that a finding is about."""

from collections.abc import Iterator, Mapping

import networkx as nx
import numpy as np
from pydantic import BaseModel

from phototrace.commonsense.results import Check, Finding
from phototrace.images import Box
from phototrace.matching.geometry import project
from phototrace.provenance.graph import Link, Node, ProvenanceGraph

MOSTLY = 0.5
WHOLE_PICTURE = 0.8


class Attribution(BaseModel, frozen=True):
    """A finding that `file` has and no checked version before it had, with the change that it points at."""

    file: str
    finding: Finding
    before: str | None
    """The version that was edited, if it was found."""
    donor: str | None
    region: Box
    located: bool
    """The finding lies in the changed region. Otherwise it concerns a wider area that holds the region."""
    uncertain: bool
    """The direction of a link behind this is in doubt."""
    inherited_by_suspect: bool


def worth_checking(graph: ProvenanceGraph, suspect: int) -> list[int]:
    """The suspect, then both ends of each local change, those in the suspect's own history first."""
    history = nx.ancestors(graph.to_networkx(), suspect) | {suspect}
    changed = sorted({link.target for link in graph.links if link.region}, key=lambda node: (node not in history, node))
    ends = [end for node in changed for end in (node, *(link.source for link in _links_into(graph, node, "edit")))]
    return list(dict.fromkeys([suspect, *ends]))


def attribute(graph: ProvenanceGraph, checks: Mapping[int, Check], suspect: int) -> list[Attribution]:
    """`checks` is keyed by node. Those in the suspect's own history come first."""
    twins = {link.source for link in _links_into(graph, suspect, "copy")}
    history = nx.ancestors(graph.to_networkx(), suspect) | twins | {suspect}
    found = [one for node in checks for one in _attributions(graph, checks, node, node in history)]
    return sorted(found, key=lambda one: (not one.inherited_by_suspect, not one.located, -one.finding.score))


def _attributions(
    graph: ProvenanceGraph, checks: Mapping[int, Check], node: int, inherited: bool
) -> Iterator[Attribution]:
    edit = next(iter(_links_into(graph, node, "edit")), None)
    if edit and edit.source not in checks:
        return
    changes = [(link, link.region) for link in (*_links_into(graph, node, "donor"), edit) if link and link.region]
    for finding in checks[node].findings:
        box = finding.box or _whole(graph.nodes[node])
        fits = [(link, region) for link, region in changes if _mostly_one_place(box, region)]
        if not fits or (edit and _seen_before(graph, checks, edit, finding)):
            continue
        link, region = max(fits, key=lambda fit: (fit[0].kind == "donor", box.shared_area(fit[1])))
        yield Attribution(
            file=graph.nodes[node].file,
            finding=finding,
            before=graph.nodes[edit.source].file if edit else None,
            donor=graph.nodes[link.source].file if link.is_paste else None,
            region=region,
            located=box.shared_area(region) >= MOSTLY * box.area,
            uncertain=link.uncertain or bool(edit and edit.uncertain),
            inherited_by_suspect=inherited,
        )


def _seen_before(graph: ProvenanceGraph, checks: Mapping[int, Check], edit: Link, finding: Finding) -> bool:
    """In any earlier version by its words, or in the last one by its place: captions vary from version to version."""
    earlier = nx.ancestors(graph.to_networkx(donors=False), edit.target) & checks.keys()
    if any(_same_words(finding, other) for node in earlier for other in checks[node].findings):
        return True
    whole = WHOLE_PICTURE * _whole(graph.nodes[edit.source]).area
    boxes = [other.box for other in checks[edit.source].findings if other.box and other.box.area < whole]
    if finding.box is None or edit.homography is None:
        return False
    moved = [_moved(box, np.array(edit.homography)) for box in boxes]
    return any(box.shared_area(finding.box) >= MOSTLY * max(box.area, finding.box.area) for box in moved)


def _same_words(a: Finding, b: Finding) -> bool:
    ours, theirs = set(a.statement.split()), set(b.statement.split())
    return len(ours & theirs) > MOSTLY * max(len(ours), len(theirs))


def _mostly_one_place(a: Box, b: Box) -> bool:
    return a.shared_area(b) >= MOSTLY * min(a.area, b.area)


def _moved(box: Box, homography: np.ndarray) -> Box:
    left, top, right, bottom = box.corners
    corners = project(homography, np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float))
    return Box.from_corners(*corners.min(0), *corners.max(0))


def _whole(node: Node) -> Box:
    return Box(x=0, y=0, width=node.width, height=node.height)


def _links_into(graph: ProvenanceGraph, node: int, kind: str) -> list[Link]:
    return [link for link in graph.links if link.target == node and link.kind == kind]
