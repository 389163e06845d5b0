"""A graph's report: one HTML file with the conclusion, the drawing, and the evidence for each link."""

import math
from collections.abc import Sequence
from typing import Any

import networkx as nx
from markupsafe import Markup

from phototrace.images import ImageFile, Photo, load_photo
from phototrace.images.encode import png_uri, shrink
from phototrace.parallel import map_threads
from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.reports.graph_drawing import THUMBNAIL_SIDE, graph_svg
from phototrace.reports.graph_words import CAVEAT, conclusion, link_summary
from phototrace.reports.link_views import GAIN, VIEW_SIDE, link_views
from phototrace.reports.page import render_page

PIXELS_IN_ALL = 12_000_000
"""Shared out between the images, which keeps a report near 50 MB at most until they reach thumbnail size."""


def graph_page(graph: ProvenanceGraph, files: Sequence[ImageFile], name: str = "") -> str:
    return render_page("graph.html", name=name, **graph_context(graph, files))


def graph_context(graph: ProvenanceGraph, files: Sequence[ImageFile]) -> dict[str, Any]:
    """What `graph_body.html` needs. `files` holds at least the graph's nodes, under the same names."""
    named = {file.name: file for file in files}
    side = max(THUMBNAIL_SIDE // 2, min(VIEW_SIDE, round(math.sqrt(PIXELS_IN_ALL / len(graph.nodes)))))
    photos = map_threads(lambda node: load_photo(named[node.file], side), graph.nodes)
    order = {node: at for at, node in enumerate(nx.topological_sort(graph.to_networkx()))} if graph.directed else {}
    links = sorted(graph.links, key=lambda link: (order.get(link.target, 0), link.kind == "donor"))
    views = map_threads(lambda link: _view_uris(link, photos), links)
    return {
        "graph": graph,
        "graph_conclusion": conclusion(graph),
        "graph_caveat": CAVEAT,
        "drawing": Markup(graph_svg(graph, [shrink(one.pixels, THUMBNAIL_SIDE) for one in photos], anchors=True)),
        "link_evidence": [(link, link_summary(link), uris) for link, uris in zip(links, views, strict=True)],
        "reduced": {at for at, photo in enumerate(photos) if photo.scale > 1},
        "contradictions": find_contradictions(graph),
        "gain": GAIN,
    }


def _view_uris(link: Link, photos: list[Photo]) -> list[str]:
    if link.homography is None:
        return []
    before, after, difference = link_views(link, photos[link.source], photos[link.target])
    return [png_uri(before), png_uri(after), png_uri(difference)]
