import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from skimage import data

from phototrace.errors import LimitError, NotFoundError
from phototrace.images import Box, ImageFile
from phototrace.retrieval.likeness import verify_redrawn
from phototrace.retrieval.projection import load_model
from phototrace.retrieval.sketch import Sketch
from phototrace_app.archive.indexing import drop_collection, index
from phototrace_app.archive.search import search
from search_support import HELMET, captioned, composite, matches_of, save_all, screenshot
from support import sample

NAME = "archive"
VERSIONS = {
    "coffee",
    "cropped",
    "mirrored",
    "turned",
    "recoloured",
    "thumbnail",
    "captioned",
    "screenshot",
    "composite",
}


def with_logo(image):
    logo = Image.fromarray(data.logo()).resize((130, 130), Image.Resampling.LANCZOS)
    image.paste(logo, (image.width - 140, 10), logo)
    return image


def dusk(seed):
    """Too smooth for keypoints."""
    waves = np.random.default_rng(seed).uniform(90, 130, (4, 5, 3)).astype(np.uint8)
    return Image.fromarray(waves).resize((500, 400), Image.Resampling.BICUBIC)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    coffee, (left, _, _) = sample("coffee"), data.stereo_motorcycle()
    images = {
        "coffee": coffee,
        "cropped": coffee.crop((200, 80, 480, 330)),
        "mirrored": ImageOps.mirror(coffee),
        "turned": coffee.rotate(90, expand=True),
        "recoloured": ImageEnhance.Contrast(coffee.convert("L")).enhance(0.6),
        "thumbnail": coffee.reduce(5),
        "captioned": captioned(coffee),
        "screenshot": screenshot(coffee),
        "composite": composite(),
        "astronaut": sample("astronaut"),
        "astronaut's face": sample("astronaut").crop((100, 0, 360, 260)),
        "same caption": captioned(sample("rocket")),
        "same page": screenshot(sample("immunohistochemistry")),
        "same logo": with_logo(sample("camera")),
        "left eye": Image.fromarray(left),
        "dusk": dusk(1),
        "another dusk": dusk(2),
    }
    folder = save_all(tmp_path_factory.mktemp("archive"), images)
    index(folder, NAME)
    yield folder
    drop_collection(NAME)


def found_from(image, tmp_path):
    return matches_of(save_all(tmp_path, {"query": image}) / "query.jpg", NAME)


def test_a_composite_leads_to_every_version_and_its_donor_and_the_donors_versions(archive, tmp_path):
    found = found_from(composite().filter(ImageFilter.GaussianBlur(0.7)), tmp_path)
    assert {name for name, match in found.items() if match.relation == "version"} == VERSIONS
    assert set(found) - VERSIONS == {"astronaut", "astronaut's face"}
    assert found["astronaut"].relation == "part"
    region = found["astronaut"].region
    assert region.shared_area(Box.from_corners(*HELMET)) > 0.8 * region.area
    assert found["astronaut's face"].via == str(archive / "astronaut.jpg")
    assert set(list(found)[: len(VERSIONS)]) == VERSIONS


def test_a_donor_is_found_from_the_pasted_part_alone(archive, tmp_path):
    host = sample("hubble_deep_field").resize((600, 400))
    host.paste(ImageOps.mirror(sample("astronaut").crop((150, 40, 310, 200))).rotate(20), (60, 120))
    assert found_from(host, tmp_path)["astronaut"].relation == "part"


def test_a_donor_leads_to_the_composite_and_on_to_its_host(archive):
    found = matches_of(archive / "astronaut.jpg", NAME)
    assert (found["astronaut"].relation, found["astronaut"].score) == ("copy", 1)
    assert found["composite"].relation == found["coffee"].relation == "part"


@pytest.mark.parametrize("stamp", [captioned, screenshot, with_logo])
def test_a_shared_graphic_is_no_match(archive, tmp_path, stamp):
    assert found_from(stamp(sample("chelsea").resize((600, 400))), tmp_path) == {}


def test_another_shot_of_the_scene_is_no_match(archive, tmp_path):
    assert found_from(Image.fromarray(data.stereo_motorcycle()[1]), tmp_path) == {}


def test_a_picture_without_keypoints_is_found_as_a_whole(archive, tmp_path):
    assert list(found_from(ImageOps.mirror(dusk(1)).reduce(2), tmp_path)) == ["dusk"]


def test_a_negative_is_found(archive, tmp_path):
    assert "left eye" in found_from(ImageOps.invert(Image.open(archive / "left eye.jpg")), tmp_path)


def test_a_redrawing_is_told_from_a_stranger_by_its_blocks():
    pixels, model = np.asarray(sample("chelsea")), load_model()
    sketch = Sketch.of(pixels, model)
    grainy = np.clip(pixels + np.random.default_rng(0).normal(0, 12, pixels.shape), 0, 255).astype(np.uint8)
    for other, related in ((grainy, True), (np.asarray(sample("coffee")), False)):
        theirs = Sketch.of(other, model)
        assert bool(verify_redrawn(sketch, replace(theirs, table=theirs.table[:0]))) == related


def test_the_command_prints_a_line_for_each_query(archive, tmp_path, cli):
    (tmp_path / "page.jpg").write_text("<html>")
    lines = cli("search", archive / "coffee.jpg", tmp_path / "page.jpg", "-c", NAME, "--top", 3, "--json").stdout
    found, skipped = map(json.loads, lines.splitlines())
    scores = [match["score"] for match in found["matches"]]
    assert found["file"].endswith("coffee.jpg") and found["more"]
    assert found["matches"][0]["file"] == str(archive / "coffee.jpg")
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    assert (skipped["matches"], skipped["skipped"]) == ([], "a web page, not an image")


def test_a_bad_request_is_refused_before_any_search(archive):
    with pytest.raises(NotFoundError, match="archive"):
        search(archive, "elsewhere")
    with pytest.raises(LimitError):
        search([ImageFile("a.jpg", b"")], NAME, top=10**6)
