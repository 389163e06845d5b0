"""A small case to try phototrace on, made from photos that scikit-image ships.

Coffee cup: Rachel Michetti, CC0. Cat: Stefan van der Walt, CC0. Rocket: SpaceX, public domain.
"""

import io
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps
from skimage import data

from phototrace.outputs import write_output


def write_example(folder: Path) -> tuple[Image.Image, Image.Image, Image.Image]:
    """A cup of coffee gains a cat and a headline, and is passed on. The rocket has nothing to do with it.

    Returns the cat, the headline and the rocket.
    """
    share = partial(_share, folder)
    coffee = share("coffee.jpg", Image.fromarray(data.coffee()), 95)
    cat = share("cat.jpg", Image.fromarray(data.chelsea()), 92)
    rocket = share("rocket.jpg", Image.fromarray(data.rocket()), 90)
    share("menu.webp", ImageEnhance.Color(coffee.crop((110, 10, 520, 390))).enhance(0.45), 85)
    share("thumbnail.jpg", coffee.resize((360, 240), Image.Resampling.LANCZOS), 80)
    forged = share("forum.jpg", _with_face(coffee, cat), 90)
    headlined = share("news.jpg", _with_headline(forged, "CAT FOUND IN COFFEE"), 85)
    share("repost.jpg", ImageOps.expand(headlined, (0, 36), "black"), 75)
    share("story.jpg", ImageOps.mirror(forged).rotate(6, Image.Resampling.BICUBIC), 80)
    return cat, headlined, rocket


def write_demo(folder: Path) -> None:
    """The example, and three more: the rocket is removed, the headline is posted, and two photos make a collage."""
    cat, news, rocket = write_example(folder)
    _share(folder, "no-rocket.jpg", _without_rocket(rocket), 85)
    _share(folder, "post.jpg", _in_post(news, "Not what I ordered."), 85)
    _share(folder, "collage.jpg", _side_by_side(cat, rocket), 85)


def _share(folder: Path, name: str, image: Image.Image, quality: int) -> Image.Image:
    """Returns the image as whoever downloads it sees it. A file that is already there is left alone."""
    image.save(saved := io.BytesIO(), "WEBP" if name.endswith(".webp") else "JPEG", quality=quality)
    if not (folder / name).exists():
        write_output(folder / name, saved.getvalue())
    return Image.open(saved).convert("RGB")


def _with_face(cup: Image.Image, cat: Image.Image) -> Image.Image:
    face = cat.crop((100, 60, 380, 290)).resize((190, 156), Image.Resampling.LANCZOS)
    mask = Image.new("L", face.size)
    ImageDraw.Draw(mask).ellipse((5, 5, face.width - 5, face.height - 5), 255)
    forged = cup.copy()
    forged.paste(face, (194, 42), mask.filter(ImageFilter.GaussianBlur(2)))
    return forged


def _with_headline(image: Image.Image, words: str) -> Image.Image:
    headlined = image.copy()
    place, font = (image.width / 2, image.height - 40), ImageFont.load_default(44)
    ImageDraw.Draw(headlined).text(place, words, "white", font, "mm", stroke_width=3, stroke_fill="black")
    return headlined


def _without_rocket(launch: Image.Image) -> Image.Image:
    hole = np.zeros((launch.height, launch.width), np.uint8)
    hole[120:400, 304:340] = 1
    return Image.fromarray(cv2.inpaint(np.asarray(launch), hole, 5, cv2.INPAINT_TELEA))


def _in_post(photo: Image.Image, words: str) -> Image.Image:
    post = Image.new("RGB", (540, 540), "white")
    post.paste(photo.resize((492, 328), Image.Resampling.LANCZOS), (24, 140))
    draw, font = ImageDraw.Draw(post), ImageFont.load_default(24)
    draw.ellipse((24, 24, 72, 72), "steelblue")
    draw.text((88, 34), "Daily Brew", "black", font)
    draw.text((24, 92), words, "black", font)
    draw.text((24, 490), "Reply      Share      Like", "grey", font)
    return post


def _side_by_side(*photos: Image.Image) -> Image.Image:
    width, height, gutter = 360, 280, 10
    collage = Image.new("RGB", (len(photos) * (width + gutter) + gutter, height + 2 * gutter), "white")
    for at, photo in enumerate(photos):
        collage.paste(ImageOps.fit(photo, (width, height)), (gutter + at * (width + gutter), gutter))
    return collage
