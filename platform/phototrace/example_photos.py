"""Genuine photos and odd composites for the full demo, made from photos that scikit-image ships.

Beside those credited in `example`: the astronaut and the deep field, NASA, public domain; the photographer,
Lav Varshney, CC0; the coins, Brooklyn Museum, and the stained tissue, no known restrictions; the retina and the
textures, CC0.
"""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter
from skimage import data

from phototrace.outputs import write_output

Corners = tuple[int, int, int, int]
GENUINE = ("astronaut", "camera", "chelsea", "coffee", "coins", "rocket")
SCENERY = ("hubble_deep_field", "immunohistochemistry", "retina", "brick", "grass", "gravel")
CAT, CUP = ("chelsea", (100, 40, 380, 295)), ("coffee", (70, 10, 490, 395))
COMPOSITES: dict[str, tuple[str, tuple[str, Corners], Corners]] = {
    "cat-in-coffee": ("coffee", CAT, (185, 25, 395, 205)),
    "cat-astronaut": ("astronaut", CAT, (130, 20, 320, 200)),
    "cat-in-the-sky": ("rocket", CAT, (370, 20, 600, 225)),
    "coffee-in-space": ("hubble_deep_field", CUP, (230, 190, 760, 680)),
}


def write_photos(folder: Path, names: tuple[str, ...] = GENUINE + SCENERY) -> None:
    for name in names:
        _save(folder / f"{name}.jpg", _sample(name))


def write_composites(folder: Path) -> None:
    for name, (host, (donor, cut), place) in COMPOSITES.items():
        forged, size = _sample(host), (place[2] - place[0], place[3] - place[1])
        mask = Image.new("L", size)
        ImageDraw.Draw(mask).ellipse((6, 6, size[0] - 6, size[1] - 6), 255)
        forged.paste(_sample(donor).crop(cut).resize(size), place, mask.filter(ImageFilter.GaussianBlur(3)))
        _save(folder / f"{name}.jpg", forged)


def _sample(name: str) -> Image.Image:
    image = Image.fromarray(getattr(data, name)()).convert("RGB")
    image.thumbnail((1000, 1000))
    return image


def _save(path: Path, image: Image.Image) -> None:
    """A file that is already there is left alone."""
    if not path.exists():
        image.save(content := io.BytesIO(), "JPEG", quality=92)
        write_output(path, content.getvalue())
