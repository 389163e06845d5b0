"""Posts, stories, memes and collages round given photos. Each maker also returns where the photos lie."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

WORDS = ("harbour", "council", "winter", "bridge", "silent", "market", "verdict", "orchard", "signal", "tunnel")
THEMES = {
    "light": ("#ffffff", "#ffffff", "#101418"),
    "grey": ("#f0f2f5", "#f0f2f5", "#1c1e21"),
    "dark": ("#000000", "#000000", "#e7e9ea"),
    "dim": ("#242526", "#242526", "#e4e6eb"),
    "gradient": ("#833ab4", "#fc8045", "#ffffff"),
}


def words(seed, count=5):
    return " ".join(random.Random(seed).choices(WORDS, k=count)).capitalize()


def write(image, place, text, size=20, colour="black"):
    ImageDraw.Draw(image).text(place, text, colour, ImageFont.load_default(size))


def _page(size, theme):
    top, bottom, _ = THEMES[theme]
    return ImageOps.colorize(Image.linear_gradient("L").resize(size), top, bottom)


def _put(page, photo, left, top, width, radius=0):
    photo = photo.resize((width, round(photo.height * width / photo.width)))
    mask = Image.new("L", photo.size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, photo.width - 1, photo.height - 1), radius, 255)
    page.paste(photo, (left, top), mask)
    return left, top, left + photo.width, top + photo.height


def feed_post(photo, seed=0, theme="light", margin=24, radius=16, width=560):
    """An avatar, a name, two lines of text, the photo and a row of buttons."""
    ink = THEMES[theme][2]
    page = _page((width, 240 + round(photo.height * (width - 2 * margin) / photo.width)), theme)
    box = _put(page, photo, margin, 150, width - 2 * margin, radius)
    _put(page, ImageOps.fit(photo, (48, 48)).rotate(180), 20, 18, 48, 24)
    write(page, (80, 20), "Daily Lantern", 20, ink)
    write(page, (80, 46), "Public group, 3 hours ago", 14, "#8a8d91")
    write(page, (20, 84), f"{words(seed)}\n{words(seed + 1000)}", 21, ink)
    draw = ImageDraw.Draw(page)
    draw.line((0, box[3] + 22, width, box[3] + 22), "#8a8d91")
    for at, label in enumerate(("Like", "Comment", "Share")):
        draw.ellipse((30 + 170 * at, box[3] + 42, 54 + 170 * at, box[3] + 66), outline=ink, width=2)
        write(page, (62 + 170 * at, box[3] + 44), label, 17, ink)
    return page, [box]


def story(photo, seed=0):
    """The photo over a blurred copy of itself."""
    page = ImageOps.fit(photo, (480, 860)).filter(ImageFilter.GaussianBlur(40)).point(lambda level: level * 0.6)
    width = min(400, round(600 * photo.width / photo.height))
    box = _put(page, photo, 240 - width // 2, 150, width, 10)
    write(page, (30, 60), words(seed, 4), 26, "white")
    write(page, (30, 800), "Send a message", 18, "white")
    return page, [box]


def meme(photo, seed=0, below=False):
    height = round(photo.height * 500 / photo.width)
    page = Image.new("RGB", (500, height + 90), "black" if below else "white")
    box = _put(page, photo, 0, 0 if below else 90, 500)
    write(
        page, (12, 10 + height * below), f"{words(seed, 4)}\n{words(seed + 1000, 3)}", 28, "white" if below else "black"
    )
    return page, [box]


def collage(photos, columns=2, gutter=0, colour="white", cell=(320, 260)):
    across, down = cell[0] + gutter, cell[1] + gutter
    page = Image.new("RGB", (columns * across + gutter, -(-len(photos) // columns) * down + gutter), colour)
    places = [(gutter + at % columns * across, gutter + at // columns * down) for at in range(len(photos))]
    return page, [_put(page, ImageOps.fit(x, cell), *place, cell[0]) for x, place in zip(photos, places, strict=True)]


def nested(inner, maker, **options):
    """A post, with its boxes, posted again."""
    page, [(left, top, right, _)] = maker(inner[0], **options)
    return page, (np.array(inner[1]) * (right - left) / inner[0].width + (left, top, left, top)).round().tolist()


def form(answers):
    page = Image.new("RGB", (520, 480), "white")
    write(page, (30, 20), "Lost property claim", 30)
    for at, label in enumerate(("Name of the claimant", "Item", "Where it was lost", "When", "Signed")):
        write(page, (30, 90 + 75 * at), label, 16)
        ImageDraw.Draw(page).line((30, 145 + 75 * at, 490, 145 + 75 * at), "grey")
    for at, answer in enumerate(answers):
        write(page, (50, 115 + 75 * at), answer, 22, "navy")
    return page
