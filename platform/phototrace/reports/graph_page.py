"""A graph's report: one HTML file with the conclusion, the drawing, and the evidence for each link.

Each image is in the file once. The page's own script aligns the images and draws their differences.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import networkx as nx
from markupsafe import Markup

from phototrace.images import ImageFile, Photo, load_photo
from phototrace.images.encode import shrink
from phototrace.parallel import map_threads
from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.reports.decision_words import record_context
from phototrace.reports.graph_drawing import THUMBNAIL_SIDE, graph_svg
from phototrace.reports.graph_words import CAVEAT, conclusion, link_summary, relation_sentences
from phototrace.reports.link_views import GAIN, VIEW_SIDE, at_time, outlines_of, plan_views
from phototrace.reports.names import without_folders
from phototrace.reports.originals import original_of
from phototrace.reports.page import render_page

PIXELS_IN_ALL, BYTES_IN_ALL = 12_000_000, 30_000_000
"""Shared out between the images, which keeps a report near 50 MB at most until they reach thumbnail size."""

type Shot = tuple[int, float | None]
"""A node, and the time of a frame if it is a clip."""


def graph_page(graph: ProvenanceGraph, files: Sequence[ImageFile], name: str = "", paths: bool = False) -> str:
    return render_page("graph.html", name=name, **graph_context(graph, files, paths))


def graph_context(graph: ProvenanceGraph, files: Sequence[ImageFile], paths: bool = False) -> dict[str, Any]:
    """What `graph_body.html` needs. `files` holds at least the graph's nodes, under the same names."""
    if not paths:
        graph, files = without_folders(graph, files)
    named, links = {file.name: file for file in files}, _in_order(graph)
    side = max(THUMBNAIL_SIDE // 2, min(VIEW_SIDE, round(math.sqrt(PIXELS_IN_ALL / len(graph.nodes)))))
    photos = map_threads(lambda node: load_photo(named[node.file], side), graph.nodes)
    shots = list(dict.fromkeys([*((at, None) for at in range(len(photos))), *(x for y in links for x in _shots(y))]))
    shown = dict(zip(shots, map_threads(lambda shot: at_time(photos[shot[0]], shot[1]), shots), strict=True))
    originals = map_threads(lambda photo: original_of(photo, BYTES_IN_ALL // len(shots)), list(shown.values()))
    return {
        "graph": graph,
        "graph_conclusion": conclusion(graph),
        "graph_caveat": CAVEAT,
        "drawing": Markup(graph_svg(graph, [shrink(one.pixels, THUMBNAIL_SIDE) for one in photos], anchors=True)),
        "link_evidence": map_threads(lambda link: _evidence(link, shown), links),
        "originals": [(*shot, _id(shot), one) for shot, one in zip(shots, originals, strict=True)],
        "relation_words": relation_sentences(graph),
        "claims": [one.sentence([node.file for node in graph.nodes], graph.links) for one in graph.claimed],
        "contradictions": find_contradictions(graph),
        "record": record_context(graph),
        "gain": GAIN,
    }


def _in_order(graph: ProvenanceGraph) -> list[Link]:
    order = {node: at for at, node in enumerate(nx.topological_sort(graph.to_networkx()))} if graph.directed else {}
    return sorted(graph.links, key=lambda link: (order.get(link.target, 0), link.kind == "donor"))


def _shots(link: Link) -> list[Shot]:
    return list(zip(link.ends, link.seconds, strict=True))


def _id(shot: Shot) -> str:
    return f"image-{shot[0]}" + ("" if shot[1] is None else f"-at-{shot[1]}")


def _evidence(link: Link, shown: dict[Shot, Photo]) -> dict[str, Any]:
    before, after = _shots(link)
    plan = plan_views(link, shown[before], shown[after]) if link.homography else None
    return {
        "link": link,
        "summary": link_summary(link),
        "outlines": outlines_of(link),
        "split": round(100 * (link.region.x + link.region.width / 2) / shown[after].width) if link.region else 50,
        "changes": Counter(region.change for region in link.regions),
        "views": plan and plan | {"before": _id(before), "after": _id(after), "gain": GAIN},
    }
