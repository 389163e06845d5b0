"""An evaluated case: its true graph, coloured by what the method found, with the false links laid over it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from markupsafe import Markup

from phototrace.evaluation.results import CaseDetail, JudgedLink, JudgedNode
from phototrace.images import ImageFile, Photo, Pixels, try_load_photo
from phototrace.parallel import map_threads
from phototrace.provenance.graph import Link, Node, ProvenanceGraph
from phototrace.reports import graph_scene
from phototrace.reports.graph_drawing import THUMBNAIL_SIDE, graph_svg
from phototrace.reports.graph_scene import CARD_HEIGHT, CARD_WIDTH, Card, Point
from phototrace.reports.page import render_page

COLOURS = {"right": "#17794b", "reversed": "#7a3fb0", "missed": "#d98a00", "false": "#d92d20"}
ARCH = 36
GONE = np.full((3, 4, 3), 226, np.uint8)


def judged_svg(detail: CaseDetail, arrows: bool = True) -> str:
    """An image that is no longer where it was evaluated is drawn grey."""
    at = {node.file: position for position, node in enumerate(detail.nodes)}
    true = {(at[link.true_ends[0]], at[link.true_ends[1]]): link for link in detail.links if link.verdict != "false"}
    nodes = tuple(Node(file=node.file, sha256="", width=0, height=0, format="") for node in detail.nodes)
    links = _drawn_links(true) if arrows else (Link(source=a, target=b, confidence=1) for a, b in true)
    graph = ProvenanceGraph(method="auto" if arrows else "tae", nodes=nodes, links=tuple(links))
    colours = {ends: COLOURS[link.verdict] for ends, link in true.items()}
    scene = graph_scene.scene_of(graph)
    false = [(at[link.source], at[link.target]) for link in detail.links if link.verdict == "false"]
    return render_page(
        "judged_graph.svg",
        truth=Markup(graph_svg(graph, map_threads(_thumbnail, detail.nodes), colours)),
        scene=scene,
        look=graph_scene,
        colours=COLOURS,
        arches=[_arch(scene.cards[source], scene.cards[target]) for source, target in false],
        turned=[arrow for arrow in scene.arrows if true[arrow.link.ends].verdict == "reversed"],
        nodes=detail.nodes,
        room=ARCH,
    )


def _drawn_links(true: dict[tuple[int, int], JudgedLink]) -> Iterator[Link]:
    """Of an image's parents one is its host, which decides its place, and the others are donors."""
    hosted = set()
    for (source, target), link in true.items():
        donated = target in hosted or "donor" in " ".join(link.edits).lower()
        hosted |= set() if donated else {target}
        kind: Literal["donor", "edit"] = "donor" if donated else "edit"
        sure = float(link.verdict != "missed")  # A link that is not sure is drawn dashed.
        yield Link(source=source, target=target, confidence=sure, direction_confidence=sure, kind=kind)


def _thumbnail(node: JudgedNode) -> Pixels:
    photo = try_load_photo(ImageFile(node.file, Path(node.path)), THUMBNAIL_SIDE)
    return photo.pixels if isinstance(photo, Photo) else GONE


def _arch(first: Card, second: Card) -> tuple[Point, Point, Point]:
    """Start, control point and end of a curve that stays clear of the true links and of the cards in its row."""
    upper, lower = sorted((first, second), key=lambda card: (card.y, card.x))
    lean = math.copysign(0.3, lower.x - upper.x) * CARD_WIDTH
    if upper.y == lower.y:
        start, end = (upper.x + CARD_WIDTH / 2 + lean, upper.y), (lower.x + CARD_WIDTH / 2 - lean, lower.y)
        return start, ((start[0] + end[0]) / 2, upper.y - 1.4 * ARCH), end
    start = upper.x + CARD_WIDTH / 2 + lean, upper.y + CARD_HEIGHT
    end = lower.x + CARD_WIDTH / 2 + (lean if upper.x == lower.x else -lean), lower.y
    rows_between = round((lower.y - upper.y) / graph_scene.ROW) - 1
    return start, ((start[0] + end[0]) / 2 + 3 * lean * bool(rows_between), (start[1] + end[1]) / 2), end
