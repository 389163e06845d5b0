"""Where the files' own metadata disagrees with the graph. The graph never rests on metadata; this only points."""

from collections import defaultdict
from collections.abc import Iterator

from phototrace.images import Metadata
from phototrace.provenance.graph import ProvenanceGraph

EDITORS = ("photoshop", "gimp", "lightroom", "affinity", "pixelmator", "paint", "snapseed", "canva", "picsart", "krita")


def find_contradictions(graph: ProvenanceGraph) -> dict[int, list[str]]:
    """Sentences for each node whose metadata sits badly with that of the image it was made from."""
    found = defaultdict(list)
    for link in graph.links if graph.directed else ():
        parent, child = graph.nodes[link.source], graph.nodes[link.target]
        if link.kind != "copy":
            for clash in _clashes(parent.metadata, child.metadata, same_photo=link.kind == "edit"):
                found[link.target].append(
                    clash.format(parent=parent.file, child=child.metadata, theirs=parent.metadata)
                )
    return dict(found)


def _clashes(parent: Metadata, child: Metadata, same_photo: bool) -> Iterator[str]:
    if child.modified and parent.captured and _edited(child) and child.modified < parent.captured:
        yield "claims to have been edited on {child.modified}, before {parent} was taken ({theirs.captured})"
    if not same_photo:
        return
    if child.captured and parent.captured and child.captured != parent.captured:
        yield "claims to have been taken on {child.captured}, but {parent} says {theirs.captured}"
    if child.camera and parent.camera and child.camera != parent.camera:
        yield "claims the camera {child.camera}, but {parent} says {theirs.camera}"
    if child.modified and parent.modified and child.modified < parent.modified:
        yield "claims to have been saved on {child.modified}, before {parent} ({theirs.modified})"
    if _edited(parent) and child.camera and not _edited(child):
        yield "claims to come straight from a camera, but {parent} was saved by {theirs.software}"


def _edited(metadata: Metadata) -> bool:
    return any(name in (metadata.software or "").casefold() for name in EDITORS)
