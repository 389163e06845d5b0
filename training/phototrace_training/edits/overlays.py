"""What people put on and around a picture: captions, logos, borders and the rest of a screenshot."""

import string

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phototrace.images import Pixels
from phototrace.matching.geometry import size_of
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.geometry_edits import resize


def _words(chance: Chance, most: int) -> str:
    words = ("".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 8))) for _ in range(most))
    text = " ".join(list(words)[: chance.randint(1, most)])
    return text.upper() if chance.happens(0.55) else text.capitalize()


def _lettering(chance: Chance, size: int, most_words: int) -> Image.Image:
    text, font = _words(chance, most_words), ImageFont.load_default(max(8, size))
    weight, outline = (
        size * chance.choice((0, 0.025, 0.05)),
        chance.happens(0.55) * max(1, size * chance.uniform(0.02, 0.07)),
    )
    colour = (255, 255, 255) if chance.happens(0.5) else chance.colour()
    left, top, right, bottom = font.getbbox(text, stroke_width=weight + outline)
    backing = (*(255 - level for level in colour), 255 * chance.happens(0.15))
    layer = Image.new("RGBA", (round(right - left) + 8, round(bottom - top) + 8), backing)
    for width, ink in ((weight + outline, backing[:3]), (weight, colour)):
        ImageDraw.Draw(layer).text((4 - left, 4 - top), text, ink, font, stroke_width=width, stroke_fill=ink)
    return layer


def _logo(chance: Chance, side: int) -> Image.Image:
    layer = Image.new("RGBA", (256, 256))
    draw = ImageDraw.Draw(layer)
    chance.choice((draw.ellipse, draw.rectangle))((8, 8, 248, 248), chance.colour(), chance.colour(), 8)
    for _ in range(chance.randint(2, 9)):
        circle = chance.randint(60, 196), chance.randint(60, 196), chance.randint(12, 60)
        draw.regular_polygon(circle, chance.randint(3, 9), chance.randrange(90), tuple(chance.randbytes(3)))
    word = _lettering(chance, 60, 1)
    layer.alpha_composite(word.resize((216, 70)), (20, chance.randint(60, 130)))
    return layer.resize((side, side), Image.Resampling.LANCZOS)


def _stamp(pixels: Pixels, layer: Image.Image, chance: Chance) -> Pixels:
    image = Image.fromarray(pixels)
    layer.thumbnail(image.size)
    if chance.happens(0.2):
        opacity = chance.uniform(0.35, 0.8)
        layer.putalpha(layer.getchannel("A").point(lambda level: round(level * opacity)))
    across, down = (
        chance.choice((0.5, 0.5, 0.03, 0.97, chance.random())),
        chance.choice((0.03, 0.97, 0.97, 0.9, chance.random())),
    )
    image.paste(
        layer, (round((image.width - layer.width) * across), round((image.height - layer.height) * down)), layer
    )
    return np.asarray(image)


def caption(pixels: Pixels, chance: Chance) -> Pixels:
    for _ in range(2 if chance.happens(0.2) else 1):
        pixels = _stamp(pixels, _lettering(chance, round(pixels.shape[0] * chance.spread(0.035, 0.14)), 4), chance)
    return pixels


def logo(pixels: Pixels, chance: Chance) -> Pixels:
    return _stamp(pixels, _logo(chance, round(min(pixels.shape[:2]) * chance.spread(0.12, 0.4))), chance)


def _pad(pixels: Pixels, margins: list[int], colour: tuple[int, int, int]) -> Pixels:
    """Margins are top, bottom, left, right."""
    return cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_CONSTANT, value=colour)


def border(pixels: Pixels, chance: Chance) -> Pixels:
    first, second = (max(2, round(min(pixels.shape[:2]) * chance.spread(0.008, 0.16))) for _ in range(2))
    layouts = [
        [first] * 4,
        [first, first, second, second],
        [first, first, 0, 0],
        [0, 0, first, first],
        [second, first, 0, 0],
    ]
    return _pad(pixels, chance.choices(layouts, (3, 3, 2, 1, 1))[0], chance.colour())


def banner(pixels: Pixels, chance: Chance) -> Pixels:
    """A strip of text above or below, as on a meme or a news still."""
    depth = round(pixels.shape[0] * chance.uniform(0.1, 0.3))
    strip = np.full((depth, pixels.shape[1], 3), chance.colour(), np.uint8)
    strip = _stamp(strip, _lettering(chance, round(depth * chance.uniform(0.25, 0.5)), 6), chance)
    return np.vstack((strip, pixels) if chance.happens(0.5) else (pixels, strip))


def screenshot(pixels: Pixels, chance: Chance) -> Pixels:
    shown = resize(pixels, chance, chance.uniform(0.55, 1.1))
    height, width = shown.shape[:2]
    side = round(width * chance.spread(0.01, 0.3))
    top, bottom = (round(height * chance.uniform(0.1, 0.6)) for _ in range(2))
    paper, ink = chance.choice([((255, 255, 255), (20, 20, 25)), ((21, 32, 43), (230, 232, 235))])
    page = _pad(shown, [top, bottom, side, side], paper)
    for row in (*range(22, top - 8, 26), *range(top + height + 26, page.shape[0] - 6, 26)):
        if chance.happens(0.7):
            cv2.putText(page, _words(chance, 9), (side + 4, row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)
    return page


def letters(pixels: Pixels, chance: Chance) -> Pixels:
    """Heavy type, down to a letter or two: different captions share those."""
    image = Image.fromarray(pixels)
    size = round(image.height * chance.spread(0.05, 0.2))
    text = "".join(chance.choices(string.ascii_uppercase + "_ aeos", k=round(chance.spread(1.5, 14))))
    place = image.width * chance.uniform(0.2, 0.8), image.height * chance.choice((0.07, 0.93, chance.uniform(0.1, 0.9)))
    weight, outline = size * chance.uniform(0.01, 0.07), chance.choice((0, 0.7, size * 0.05))
    colour = (255, 255, 255) if chance.happens(0.6) else chance.colour()
    for width, ink in ((weight + outline, tuple(255 - level for level in colour)), (weight, colour)):
        ImageDraw.Draw(image).text(place, text, ink, ImageFont.load_default(size), "mm", stroke_width=width)
    return np.asarray(image)


def emblem(pixels: Pixels, chance: Chance) -> Pixels:
    """Rings, bars and polygons, some of them shaded."""
    side = round(min(size_of(pixels)) * chance.spread(0.15, 0.5))
    layer = np.zeros((2 * side, 2 * side, 4), np.float32)
    for at in range(chance.randint(3, 12)):
        shape, points = np.zeros(layer.shape[:2], np.uint8), chance.arrays().integers(4, 2 * side - 4, (6, 2))
        if chance.happens(0.5):
            centre, reach = ((side, side), 0.95) if at < 2 else (tuple(map(int, points[0])), 0.4)
            cv2.circle(shape, centre, round(side * reach * chance.uniform(0.4, 1)), 1, chance.choice((-1, -1, 8)))
        elif chance.happens(0.5):
            cv2.rectangle(shape, points[0].tolist(), points[1].tolist(), 1, chance.choice((-1, -1, 6)))
        else:
            cv2.fillPoly(shape, [points[: chance.randint(3, 6)].astype(np.int32)], 1)
        shading = np.linspace(1, chance.choice((1, 1, 0.6)), 2 * side)[:, None, None] ** (1, 1, 1, 0)
        np.copyto(layer, shading * (*chance.colour(), 255), "unsafe", shape[..., None] > 0)
    image, mark = Image.fromarray(pixels), Image.fromarray(layer.astype(np.uint8)).reduce(2)
    place = [round((whole - side) * chance.choice((0.03, 0.97, chance.random()))) for whole in image.size]
    image.paste(mark, (place[0], place[1]), mark)
    return np.asarray(image)


def page(chance: Chance) -> Pixels:
    """Lines of type on plain paper, as in a screenshot of a statement or a chat."""
    paper, ink = chance.choice([("white", "black"), ("white", "#223"), ("#15202b", "#e6e8eb"), ("#f4efe4", "#222")])
    image, size = Image.new("RGB", (chance.randint(420, 900), chance.randint(360, 800)), paper), chance.randint(13, 30)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    for row in range(size, image.height - 2 * size, round(size * chance.uniform(1.3, 2))):
        if chance.happens(0.85):
            draw.text((size, row), f"{_words(chance, 8)} {_words(chance, 8)}".capitalize(), ink, font)
    return np.asarray(image)
