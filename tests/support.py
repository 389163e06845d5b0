"""Real photos for tests, from those that scikit-image ships."""

import io
from pathlib import Path

from PIL import Image
from skimage import data

SHARED = Path(__file__).resolve().parents[2] / "shared"
SAMPLES = ("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry", "camera", "coins", "hubble_deep_field")


def sample(name="astronaut"):
    return Image.fromarray(getattr(data, name)()).convert("RGB")


def write_samples(folder, names=SAMPLES):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        sample(name).save(folder / f"{name}.jpg", quality=92)
    return folder


def encoded(image, file_format="JPEG", **options):
    image.save(stream := io.BytesIO(), file_format, **options)
    return stream.getvalue()
