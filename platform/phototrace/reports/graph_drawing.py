"""A graph with thumbnails, as SVG."""

from collections.abc import Mapping, Sequence

from phototrace.images import ImageFile, Pixels, load_photo
from phototrace.images.encode import shrink, thumbnail_uri
from phototrace.parallel import map_threads
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.reports import graph_scene
from phototrace.reports.page import render_page

THUMBNAIL_SIDE = 320


def load_thumbnails(graph: ProvenanceGraph, files: Sequence[ImageFile]) -> list[Pixels]:
    """In the order of the graph's nodes."""
    named = {file.name: file for file in files}
    return map_threads(
        lambda node: shrink(load_photo(named[node.file], THUMBNAIL_SIDE).pixels, THUMBNAIL_SIDE), graph.nodes
    )


def graph_svg(
    graph: ProvenanceGraph,
    thumbnails: Sequence[Pixels],
    colours: Mapping[tuple[int, int], str] | None = None,
    anchors: bool = False,
) -> str:
    """`colours` overrides those of some links. With `anchors` a link leads to its section of the report."""
    return render_page(
        "graph.svg",
        graph=graph,
        scene=graph_scene.scene_of(graph, colours),
        look=graph_scene,
        pictures=[thumbnail_uri(pixels, THUMBNAIL_SIDE) for pixels in thumbnails],
        anchors=anchors,
    )
