"""A small case to try phototrace on, made from photos that scikit-image ships.

Coffee cup: Rachel Michetti, CC0. Cat: Stefan van der Walt, CC0. Rocket: SpaceX, public domain.
"""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps
from skimage import data

from phototrace.outputs import write_output


def write_example(folder: Path) -> None:
    """A cup of coffee gains a cat and a headline, and is passed on. The rocket has nothing to do with it.

    A file that is already there is left alone.
    """

    def post(name: str, image: Image.Image, quality: int) -> Image.Image:
        image.save(saved := io.BytesIO(), "WEBP" if name.endswith(".webp") else "JPEG", quality=quality)
        if not (folder / name).exists():
            write_output(folder / name, saved.getvalue())
        return Image.open(saved).convert("RGB")

    coffee = post("coffee.jpg", Image.fromarray(data.coffee()), 95)
    cat = post("cat.jpg", Image.fromarray(data.chelsea()), 92)
    post("rocket.jpg", Image.fromarray(data.rocket()), 90)
    post("menu.webp", ImageEnhance.Color(coffee.crop((110, 10, 520, 390))).enhance(0.45), 85)
    post("thumbnail.jpg", coffee.resize((360, 240), Image.Resampling.LANCZOS), 80)
    forged = post("forum.jpg", _with_face(coffee, cat), 90)
    headlined = post("news.jpg", _with_headline(forged, "CAT FOUND IN COFFEE"), 85)
    post("repost.jpg", ImageOps.expand(headlined, (0, 36), "black"), 75)
    post("story.jpg", ImageOps.mirror(forged).rotate(6, Image.Resampling.BICUBIC), 80)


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
