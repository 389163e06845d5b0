"""Writing a region set, whole or not at all."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from phototrace.captioning.genome.layout import IMAGES_FILE, ORIGIN_FILE, REGIONS_FILE, Origin, TrueRegion
from phototrace.errors import InputError
from phototrace.images import Box, Pixels
from phototrace.images.encode import to_jpeg

MAX_SIDE = 1024
QUALITY = 92


@dataclass(frozen=True)
class NewImage:
    pixels: Pixels
    regions: list[TrueRegion]
    """In `pixels`."""
    sources: list[str]
    """The photos that it was made from, so that their credit can be traced."""


def check_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty; name a new folder")


def write_region_set(folder: Path, images: Iterable[NewImage], origin: Origin) -> tuple[int, int]:
    """Returns the numbers of images and of regions. `folder` is checked before any image is asked for."""
    check_new(folder)
    folder = folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
            written = _fill(Path(scratch, "set"), images, origin)
            Path(scratch, "set").replace(folder)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from error
    return written


def _fill(folder: Path, images: Iterable[NewImage], origin: Origin) -> tuple[int, int]:
    (folder / "images").mkdir(parents=True)
    listed: list[dict[str, Any]] = []
    region_ids = count(1)
    with (folder / REGIONS_FILE).open("w") as stream:
        stream.write("[")
        for number, image in enumerate(images, 1):
            file, (height, width) = f"images/{number}.jpg", image.pixels.shape[:2]
            (folder / file).write_bytes(to_jpeg(image.pixels, QUALITY))
            regions = [_record(region, next(region_ids), number) for region in image.regions]
            record = {"id": number, "file": file, "labels": origin.labels, "regions": regions}
            stream.write((",\n" if listed else "\n") + json.dumps(record))
            listed.append({"image_id": number, "url": file, "width": width, "height": height, "sources": image.sources})
        stream.write("\n]\n")
    (folder / IMAGES_FILE).write_text(json.dumps(listed))
    (folder / ORIGIN_FILE).write_text(origin.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return len(listed), next(region_ids) - 1


def _record(region: TrueRegion, region_id: int, image_id: int) -> dict[str, object]:
    box = Box.from_corners(*region.corners)
    return {"region_id": region_id, "image_id": image_id, "phrase": region.caption, **box.model_dump()}
