"""Small region sets on real photos."""

import json

from support import sample

SCENES = {
    "astronaut": [((150, 30, 160, 190), "A woman is smiling."), ((280, 340, 220, 170), "a helmet on the table")],
    "coffee": [((170, 20, 240, 280), "a cup on a saucer"), ((0, 0, 600, 400), "coffee in the kitchen")],
    "chelsea": [((60, 20, 320, 270), "the face of a cat")],
}


def region(box, phrase):
    return dict(zip(("x", "y", "width", "height"), box, strict=True), phrase=phrase)


def write_set(folder, scenes=SCENES, more=()):
    """As Visual Genome has it: no `file` key, and images named by id in two folders."""
    records = []
    for number, (name, regions) in enumerate(scenes.items(), 1):
        images = folder / ("VG_100K", "VG_100K_2")[number % 2]
        images.mkdir(parents=True, exist_ok=True)
        sample(name).save(images / f"{number}.jpg")
        records.append({"id": number, "regions": [region(*one) for one in regions]})
    (folder / "region_descriptions.json").write_text(json.dumps([*records, *more]))
    return folder
