"""A region set from COCO's public labels, which no captioner here had a part in.

    python benchmarks/densecap_labels.py INDEX.jsonl PART NEW_FOLDER

A line of the index has `file` (as PART/NAME), `captions`, and `boxes` with `label`, `bbox` and `iscrowd`.
A caption gets the whole image as its box, and a box gets its class as its caption.
Photos that lack either are left out.
"""

import argparse
import json
from pathlib import Path

from phototrace.captioning.genome.layout import Origin, TrueRegion
from phototrace.captioning.genome.writing import NewImage, write_region_set
from phototrace.images import ImageFile, load_photo
from phototrace_training.densecap.regions import shorten

CREDIT = "COCO 2017's captions and boxes (CC BY 4.0)"
LEAST_SHARE = 0.004


def public_regions(entry: dict) -> list[TrueRegion]:
    width, height = entry["width"], entry["height"]
    regions = [
        TrueRegion((0, 0, width, height), short) for one in entry.get("captions") or [] if (short := shorten(one))
    ]
    for box in entry.get("boxes") or []:
        x, y, across, down = box["bbox"]
        if not box["iscrowd"] and across * down >= LEAST_SHARE * width * height:
            article = "an" if box["label"][0] in "aeiou" else "a"
            regions.append(TrueRegion((x, y, x + across, y + down), f"{article} {box['label']}"))
    return regions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("part")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    images = (
        NewImage(load_photo(ImageFile(path.name, path)).pixels, public_regions(entry), [path.name])
        for entry in map(json.loads, arguments.index.read_text(encoding="utf-8").splitlines())
        if entry["file"].startswith(f"{arguments.part}/") and entry.get("boxes") and entry.get("captions")
        for path in [arguments.index.parent / entry["file"]]
    )
    count, regions = write_region_set(arguments.folder, images, Origin(content="genuine", labels=CREDIT))
    print(f"{count} images, {regions} regions")


if __name__ == "__main__":
    main()
