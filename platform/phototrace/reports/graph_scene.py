"""A graph as positioned cards and arrows, ready to be drawn as SVG or PNG."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import networkx as nx

from phototrace.provenance.framing.posts import HARMLESS_KINDS, LOCAL_KINDS
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.reports.graph_layout import lay_out
from phototrace.text import printable

COLUMN, ROW, MARGIN = 176, 186, 12
CARD_WIDTH, PICTURE_HEIGHT, NAME_HEIGHT = 156, 104, 22
CARD_HEIGHT = PICTURE_HEIGHT + NAME_HEIGHT
LONGEST_NAME = 22
ARROWHEAD, DROP = 11, 14
INK, LINE, EARLIEST = "#1c2530", "#c3ccd5", "#17794b"
COLOURS = {"edit": "#44546a", "donor": "#c2570c", "copy": "#7b8794"}
RELATED, CLAIMED = "#6b4fbb", {"agrees": EARLIEST, "disagrees": "#b42318", "unconfirmed": "#7b8794"}
Point = tuple[float, float]


@dataclass(frozen=True)
class Card:
    node: int
    x: float
    y: float
    name: str
    earliest: bool


@dataclass(frozen=True)
class Arrow:
    link: Link
    start: Point
    end: Point
    head: tuple[Point, ...]
    """A triangle, or nothing where the link has no direction."""
    label: str
    colour: str
    dashed: bool

    @property
    def label_place(self) -> Point:
        return 0.42 * self.start[0] + 0.58 * self.end[0], 0.42 * self.start[1] + 0.58 * self.end[1] - 5


@dataclass(frozen=True)
class Tie:
    """A dotted line for what is not a link: a relation, or a file's claim about its source."""

    points: list[Point]
    label: str
    label_place: Point
    colour: str


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    cards: list[Card]
    arrows: list[Arrow]
    ties: list[Tie]


def scene_of(graph: ProvenanceGraph, colours: Mapping[tuple[int, int], str] | None = None) -> Diagram:
    """`colours` overrides those of some links, by their ends."""
    layout = lay_out(graph)
    earliest = {family.earliest for family in graph.families if family.earliest_is_sure}
    cards = [
        Card(at, MARGIN + column * COLUMN, MARGIN + row * ROW, _shortened(graph.nodes[at].file), at in earliest)
        for at, (column, row) in sorted(layout.places.items())
    ]
    arrows = [
        _arrow(link, cards, graph.directed, (colours or {}).get(link.ends, COLOURS[link.kind])) for link in graph.links
    ]
    width, height = (layout.columns - 1) * COLUMN + CARD_WIDTH, (layout.rows - 1) * ROW + CARD_HEIGHT
    ties = list(_ties(graph, cards))
    return Diagram(round(width) + 2 * MARGIN, height + 2 * MARGIN + 2 * DROP * bool(ties), cards, arrows, ties)


def _ties(graph: ProvenanceGraph, cards: list[Card]) -> Iterator[Tie]:
    relations = nx.Graph([(*one.nodes, {"weight": one.confidence, "name": one.relation}) for one in graph.related])
    for a, b, name in nx.maximum_spanning_tree(relations).edges(data="name"):
        yield _tie(cards[a], cards[b], name, RELATED)
    for claim in graph.claimed:
        agreement = claim.agreement(graph.links)
        yield _tie(cards[claim.source], cards[claim.target], f"claim {agreement}", CLAIMED[agreement])


def _tie(a: Card, b: Card, label: str, colour: str) -> Tie:
    """Beneath two cards in one row. Otherwise beside where a link would run, with its label clear of the link's."""
    if a.y == b.y:
        left, right = sorted((a.x, b.x))
        start, end, y = left + 0.75 * CARD_WIDTH, right + 0.25 * CARD_WIDTH, a.y + CARD_HEIGHT
        points = [(start, y), (start, y + DROP), (end, y + DROP), (end, y)]
        return Tie(points, label, ((start + end) / 2, y + DROP + 10), colour)
    (x0, y0), (x1, y1) = ((x + DROP, y) for x, y in (_port(a, b), _port(b, a)))
    return Tie([(x0, y0), (x1, y1)], label, (0.8 * x0 + 0.2 * x1, 0.8 * y0 + 0.2 * y1), colour)


def _arrow(link: Link, cards: list[Card], directed: bool, colour: str) -> Arrow:
    source, target = cards[link.source], cards[link.target]
    start, end = _port(source, target), _port(target, source)
    has_direction = directed and link.kind != "copy"
    angle = math.atan2(end[1] - start[1], end[0] - start[0])
    barbs = [(end[0] - ARROWHEAD * math.cos(angle + x), end[1] - ARROWHEAD * math.sin(angle + x)) for x in (-0.4, 0.4)]
    head = (end, *barbs) if has_direction else ()
    return Arrow(link, start, end, head, short_label(link), colour, has_direction and not link.sure)


def _port(card: Card, other: Card) -> Point:
    """The point on a card's edge that faces the other."""
    if card.y == other.y:
        return card.x + CARD_WIDTH * (other.x > card.x), card.y + PICTURE_HEIGHT / 2
    lean = max(-0.35, min(0.35, (other.x - card.x) / COLUMN / 4))
    return card.x + CARD_WIDTH * (0.5 + lean), card.y + CARD_HEIGHT * (other.y > card.y)


def short_label(link: Link) -> str:
    if link.kind != "edit":
        return link.kind if link.is_paste or not link.edits else link.edits[0].kind
    edits = sorted(link.edits, key=lambda edit: (edit.kind not in LOCAL_KINDS, edit.kind in HARMLESS_KINDS))
    kinds = [edit.kind.removesuffix(" or colour").removeprefix("added ") for edit in edits]
    kinds = list(dict.fromkeys(kinds))
    return ", ".join(kinds[:2]) + (f" +{len(kinds) - 2}" if len(kinds) > 2 else "")


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"
