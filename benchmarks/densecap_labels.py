"""A region set from COCO's public labels, alone or added to what `phototrace synth regions` wrote.

    python benchmarks/densecap_labels.py INDEX.jsonl PART NEW_FOLDER [--add-to REGIONS]

A line of the index has `file` (as PART/NAME), `captions`, and `boxes` with `label`, `bbox` and `iscrowd`.
A caption gets the whole image as its box, and a box gets its class as its caption.
"""

import argparse
import json
from pathlib import Path

from phototrace.genome.layout import IMAGES_FILE, Origin, TrueRegion
from phototrace.genome.reading import RegionSet
from phototrace.genome.writing import NewImage, write_region_set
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


def regions_by_source(regions: RegionSet) -> dict[str, list[TrueRegion]]:
    sources = {one["url"]: one["sources"][0] for one in json.loads(regions.file.with_name(IMAGES_FILE).read_bytes())}
    return {sources[image.file.name]: image.regions for image in regions.read()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("part")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--add-to", type=Path, help="Model-labelled regions of the same photos, at their own size.")
    parser.add_argument("--complete", action="store_true", help="Keep only photos with both boxes and captions.")
    arguments = parser.parse_args()
    earlier = RegionSet(arguments.add_to) if arguments.add_to else None
    known = regions_by_source(earlier) if earlier else {}
    entries = [
        entry
        for entry in map(json.loads, arguments.index.read_text(encoding="utf-8").splitlines())
        if entry["file"].startswith(f"{arguments.part}/")
        and (not arguments.complete or (entry.get("boxes") and entry.get("captions")))
    ]
    images = (
        NewImage(load_photo(ImageFile(path.name, path)).pixels, regions, [path.name])
        for entry in entries
        if (path := arguments.index.parent / entry["file"])
        and (regions := known.get(path.name, []) + public_regions(entry))
    )
    labels = f"{earlier.origin.labels}, with {CREDIT}" if earlier else CREDIT
    print(
        "{} images, {} regions".format(
            *write_region_set(arguments.folder, images, Origin(content="genuine", labels=labels))
        )
    )


if __name__ == "__main__":
    main()
