"""A graph with thumbnails, as PNG."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phototrace.images import Pixels
from phototrace.matching.geometry import size_of
from phototrace.outputs import drawing_png
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.reports import graph_scene as look
from phototrace.reports.graph_scene import Arrow, Card, scene_of

ZOOM = 2
MOST_PIXELS = 60_000_000
DASH = 9


def graph_png(graph: ProvenanceGraph, thumbnails: Sequence[Pixels]) -> bytes:
    scene = scene_of(graph)
    canvas = _Canvas(scene.width, scene.height)
    for arrow in scene.arrows:
        canvas.arrow(arrow)
    for tie in scene.ties:
        canvas.dots(tie.points, tie.colour)
    for card in scene.cards:
        canvas.card(card, thumbnails[card.node])
    for arrow in scene.arrows:
        canvas.text(arrow.label_place, arrow.label, arrow.colour, halo=3)
    for tie in scene.ties:
        canvas.text(tie.label_place, tie.label, tie.colour, halo=3)
    return drawing_png(np.asarray(canvas.image))


class _Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.zoom = min(ZOOM, math.sqrt(MOST_PIXELS / width / height))
        self.image = Image.new("RGB", (self._at(width, height)[0], self._at(width, height)[1]), "white")
        self.draw, self.font = ImageDraw.Draw(self.image), ImageFont.load_default(max(1, 12 * self.zoom))

    def _at(self, *values: float) -> list[int]:
        return [round(value * self.zoom) for value in values]

    def text(self, place: look.Point, words: str, colour: str, halo: int = 0) -> None:
        x, y, outline = self._at(*place, halo)
        self.draw.text((x, y), words, colour, self.font, "mm", stroke_width=outline, stroke_fill="white")

    def arrow(self, arrow: Arrow) -> None:
        (width,) = self._at(3.5 if arrow.link.confirmed else 1.8)
        pieces = max(1, round(math.dist(arrow.start, arrow.end) / DASH)) if arrow.dashed else 1
        stops = np.linspace(arrow.start, arrow.end, 2 * pieces)
        for dash in stops.reshape(pieces, 4):
            self.draw.line(self._at(*dash), arrow.colour, width)
        if arrow.head:
            fill = "white" if arrow.dashed else arrow.colour
            self.draw.polygon(self._at(*np.ravel(arrow.head)), fill, arrow.colour, self._at(1.5)[0])

    def dots(self, points: list[look.Point], colour: str) -> None:
        for start, end in pairwise(points):
            for place in np.linspace(start, end, 2 + int(math.dist(start, end) / 5)):
                self.draw.circle(self._at(*place), self.zoom, colour)

    def card(self, card: Card, thumbnail: Pixels) -> None:
        x, y = card.x, card.y
        radius, outline, across, down = self._at(
            6, 3 if card.earliest else 1, look.CARD_WIDTH - 8, look.PICTURE_HEIGHT - 4
        )
        frame = self._at(x, y, x + look.CARD_WIDTH, y + look.CARD_HEIGHT)
        self.draw.rounded_rectangle(frame, radius, "white", look.EARLIEST if card.earliest else look.LINE, outline)
        left, top = self._at(x + 4, y + 4)
        fit = min(across / thumbnail.shape[1], down / thumbnail.shape[0])
        width, height = (max(1, round(side * fit)) for side in size_of(thumbnail))
        picture = Image.fromarray(thumbnail).resize((width, height))
        self.image.paste(picture, (left + (across - width) // 2, top + (down - height) // 2))
        self.text((x + look.CARD_WIDTH / 2, y + look.CARD_HEIGHT - 11), card.name, look.INK)
        if card.earliest:
            self.draw.rounded_rectangle(self._at(x - 4, y - 8, x + 56, y + 10), self._at(9)[0], look.EARLIEST)
            self.text((x + 26, y + 1), "earliest", "white")
