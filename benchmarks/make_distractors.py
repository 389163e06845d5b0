"""Makes distractors from a few photos: crops, turns, mosaics and recolourings, some with shared captions and logos.

    python benchmarks/make_distractors.py PHOTOS OUT [--count 5000]

They are unrelated to any case that uses none of PHOTOS. A name lists the photos in the image, by position.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phototrace.images import find_images, load_photos
from phototrace.images.encode import to_jpeg
from phototrace.parallel import map_threads
from phototrace_training.edits import overlays
from phototrace_training.edits.chance import Chance

SIZES = [(640, 480), (640, 427), (480, 640), (500, 375)]
SLOGANS = ["BREAKING", "BREAKING NEWS", "LIVE", "SHARE THIS", "WAIT FOR IT", "daily news"]


def view(photo, size, chance):
    """A part of the photo, turned, stretched, perhaps mirrored, and with other tones."""
    height, width = photo.shape[:2]
    zoom = max(size[0] / width, size[1] / height) * chance.uniform(1, 1.6)
    centre = [
        side / 2 + chance.uniform(-0.5, 0.5) * (side - want / zoom)
        for side, want in zip((width, height), size, strict=True)
    ]
    matrix = cv2.getRotationMatrix2D(centre, chance.gauss(0, 8), zoom)
    matrix[0] *= chance.choice((-1, 1)) * chance.spread(0.8, 1.25)
    matrix[:, 2] += np.array(size) / 2 - matrix @ (*centre, 1)
    tones = 255 * np.linspace(0, 1, 256)[:, None] ** (chance.spread(0.7, 1.4) * chance.arrays().uniform(0.9, 1.1, 3))
    return cv2.LUT(cv2.warpAffine(photo, matrix, size, borderMode=cv2.BORDER_REFLECT), tones[None].astype(np.uint8))


def slogan(pixels, chance):
    image = Image.fromarray(pixels)
    font = ImageFont.truetype("DejaVuSans-Bold.ttf", image.height // chance.randint(8, 18))
    place, anchor = chance.choice([((image.width / 2, 8), "ma"), ((image.width / 2, image.height - 8), "md")])
    ImageDraw.Draw(image).text(
        place, chance.choice(SLOGANS), "white", font, anchor, stroke_width=1, stroke_fill="black"
    )
    return np.asarray(image)


def make(number, photos, out):
    chance = Chance(f"distractor/{number}")
    width, height = chance.choice(SIZES)
    used = [number % len(photos)] + [chance.randrange(len(photos))] * chance.happens(0.25)
    pixels = np.hstack([view(photos[at].pixels, (width // len(used), height), chance) for at in used])
    if chance.happens(0.08):
        pixels = slogan(pixels, chance)
    elif chance.happens(0.08):
        stamp = chance.choice((overlays.logo, overlays.banner, overlays.screenshot, overlays.border))
        pixels = stamp(pixels, Chance(chance.randrange(10)))
    (out / f"{number:05}_{'_'.join(map(str, used))}.jpg").write_bytes(to_jpeg(pixels, chance.randint(70, 95)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=5000)
    args = parser.parse_args()
    photos, _ = load_photos(find_images(args.photos), 1024)
    args.out.mkdir(parents=True, exist_ok=True)
    map_threads(lambda number: make(number, photos, args.out), range(args.count))


if __name__ == "__main__":
    main()
