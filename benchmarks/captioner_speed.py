"""Seconds a photo for a trained DenseCap and for the pretrained default, side by side, once their weights are loaded.

python benchmarks/captioner_speed.py MODEL_FOLDER PHOTOS [--photos 4]
"""

import argparse
import time
from pathlib import Path

from phototrace.captioning.captioner import Captioner, open_captioner
from phototrace.images import ImageFile, find_images, load_photos


def seconds_a_photo(captioner: Captioner, files: list[ImageFile]) -> float:
    """The first photo only warms the captioner up. Decoding counts."""
    captioner.caption(load_photos(files[:1], captioner.max_side)[0])
    began = time.perf_counter()
    captioner.caption(load_photos(files[1:], captioner.max_side)[0])
    return (time.perf_counter() - began) / len(files[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photos", type=int, default=4)
    arguments = parser.parse_args()
    files = find_images(arguments.folder)[: arguments.photos + 1]
    ours, default = (seconds_a_photo(open_captioner(name), files) for name in (arguments.model, None))
    print(f"DenseCap {ours:.3f} s, the default {default:.2f} s a photo: {default / ours:.0f} times as fast")


if __name__ == "__main__":
    main()
