"""Images that share something, for search tests."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from phototrace_app.archive.search import search
from support import sample

HELMET = (270, 330, 500, 510)
"""In the astronaut's photo."""
PASTED_AT = (380, 30, 587, 192)
"""In the composite."""


def composite(host="coffee"):
    """The host, with the astronaut's helmet pasted into its top right."""
    left, top, right, bottom = PASTED_AT
    piece = sample("astronaut").crop(HELMET).resize((right - left, bottom - top), Image.Resampling.LANCZOS)
    mask = Image.new("L", piece.size)
    ImageDraw.Draw(mask).ellipse((0, 0, *piece.size), 255)
    image = sample(host)
    image.paste(piece, (left, top), mask)
    return image


def captioned(image, text="BREAKING NEWS"):
    image = image.copy()
    place, font = (image.width / 2, image.height - 30), ImageFont.load_default(48)
    ImageDraw.Draw(image).text(place, text, "white", font, "mm", stroke_width=3, stroke_fill="black")
    return image


def screenshot(image):
    page = Image.new("RGB", (600, 800), "white")
    for row in (20, 60, 100, 620, 660, 700, 740):
        ImageDraw.Draw(page).text((30, row), f"{row} people shared this post today", "black", font_size=28)
    page.paste(image.resize((540, 400)), (30, 180))
    return page


def save_all(folder, images):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in images.items():
        image.convert("RGB").save(folder / f"{name}.jpg", quality=88)
    return folder


def small_photos(folder, names=("astronaut", "coffee", "chelsea")):
    return save_all(folder, {name: sample(name).reduce(3) for name in names})


def matches_of(source, collection="default", **options):
    """By file name without its suffix, best first."""
    [result] = search([source], collection, **options)
    return {Path(match.file).stem: match for match in result.matches}


def near_copies(image, count):
    """Each a little smaller and rougher than the last, and every other one trimmed."""
    trimmed = (image.crop((n % 2 * n % 9, 0, image.width, image.height - n % 2 * 5)) for n in range(count))
    return {f"copy{n}": one.resize((one.width - 3 * n, one.height - 2 * n)) for n, one in enumerate(trimmed)}


def collage(*names):
    page = Image.new("RGB", (420 * len(names) + 20, 340), "white")
    for at, name in enumerate(names):
        page.paste(ImageOps.fit(sample(name), (400, 300)), (20 + 420 * at, 20))
    return page
