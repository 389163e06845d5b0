"""Where the files' own metadata disagrees with the graph. The graph never rests on metadata; this only points."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from phototrace.images import Metadata
from phototrace.provenance.links import Link
from phototrace.provenance.nodes import Node

EDITORS = ("photoshop", "gimp", "lightroom", "affinity", "pixelmator", "paint", "snapseed", "canva", "picsart", "krita")


class Linked(Protocol):
    @property
    def nodes(self) -> Sequence[Node]: ...
    @property
    def links(self) -> Sequence[Link]: ...


def find_contradictions(graph: Linked) -> dict[int, list[str]]:
    """Sentences for each node whose metadata sits badly with that of the image it seems to be made from."""
    found = defaultdict(list)
    for link in graph.links:
        if link.kind != "copy" and link.direction_confidence is not None:
            for clash, about_order in _clashes(graph.nodes[link.source], graph.nodes[link.target].metadata, link):
                found[link.target].append(f"{clash}; {_stronger(link, about_order)}")
    return dict(found)


def _clashes(parent: Node, child: Metadata, link: Link) -> Iterator[tuple[str, bool]]:
    """Each with whether it would go away if the link ran the other way."""
    name, theirs = parent.file, parent.metadata
    if child.modified and theirs.captured and _edited(child) and child.modified < theirs.captured:
        yield f"claims to have been edited on {child.modified}, before {name} was taken ({theirs.captured})", True
    if link.kind != "edit":
        return
    if child.captured and theirs.captured and child.captured != theirs.captured:
        yield f"claims to have been taken on {child.captured}, but {name} says {theirs.captured}", False
    if child.camera and theirs.camera and child.camera != theirs.camera:
        yield f"claims the camera {child.camera}, but {name} says {theirs.camera}", False
    if child.modified and theirs.modified and child.modified < theirs.modified:
        yield f"claims to have been saved on {child.modified}, before {name} ({theirs.modified})", True
    if _edited(theirs) and child.camera and not _edited(child):
        yield f"claims to come straight from a camera, but {name} was saved by {theirs.software}", True


def _stronger(link: Link, about_order: bool) -> str:
    if link.confirmed:
        return "the link is an analyst's decision"
    if link.sure if about_order else link.sure_to_exist:
        return "the pixels are the stronger evidence, since metadata is easily changed"
    doubt = "the link may run the other way" if about_order and link.uncertain else "the link may be wrong"
    return f"the metadata is the stronger evidence, since the pixels leave doubt: {doubt}"


def _edited(metadata: Metadata) -> bool:
    return any(name in (metadata.software or "").casefold() for name in EDITORS)
