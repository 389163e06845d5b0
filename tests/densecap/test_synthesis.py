import json

import numpy as np
import pytest
from PIL import Image

from check_support import FakeCaptioner
from densecap_support import write_set
from phototrace.captioning.genome.layout import read_sources
from phototrace.captioning.genome.reading import RegionSet
from phototrace.commonsense.entries import normal_entry
from phototrace.errors import InputError
from phototrace.images import find_images
from phototrace_app.checking.rule_building import store_entries
from phototrace_training.densecap.forgeries import make_forgeries
from phototrace_training.densecap.misfits import Catalogue
from phototrace_training.densecap.regions import label_photos, shorten
from support import sample, write_samples

SCENES = {
    "coffee": [((170, 15, 245, 290), "a white cake"), ((0, 0, 600, 400), "breakfast in a kitchen")],
    "rocket": [((0, 0, 640, 427), "towers on a street")],
}


@pytest.fixture
def rules(db):
    """Cakes belong in kitchens and cars on streets."""
    places = {"kitchen": ("cake", "pizza", "cup"), "street": ("car", "bus", "truck")}
    entries = [normal_entry(f"a {thing} in the {place}", 5000) for place, things in places.items() for thing in things]
    store_entries(entries, "test", "homely")
    return "homely"


def test_an_object_is_pasted_where_it_does_not_belong(rules, tmp_path):
    regions = RegionSet(write_set(tmp_path / "genuine", SCENES))
    (tmp_path / "genuine/origin.json").write_text("{}")
    (tmp_path / "genuine/image_data.json").write_text('[{"url": "VG_100K/2.jpg", "sources": ["launch.png"]}]')
    for name in ("forged", "again"):
        make_forgeries(regions, tmp_path / name, 2, rules, least_oddness=1)
    forged = RegionSet(tmp_path / "forged")
    images = list(forged.read())
    assert forged.origin.content == "forged" and forged.origin.labels.startswith("model-labelled")
    assert [one.sha256 for one in images] == [one.sha256 for one in RegionSet(tmp_path / "again").read()]
    assert len({one.sha256 for one in images}) == 2
    assert read_sources(tmp_path / "forged")["images/1.jpg"] == ["launch.png", "VG_100K_2/1.jpg"]
    for image in images:
        ((corners, caption),) = image.regions
        changed = np.abs(np.asarray(Image.open(image.file.content), int) - sample("rocket")).max(axis=2) > 60
        left, top, right, bottom = map(int, corners)
        assert caption == "a cake on the street"
        assert changed[top:bottom, left:right].mean() > 0.1
        assert changed[top:bottom, left:right].sum() > 0.9 * changed.sum()


def test_nothing_is_forged_where_the_rules_find_nothing_odd(rules, tmp_path):
    scenes = {"coffee": SCENES["coffee"][:1], "rocket": [((0, 0, 640, 427), "lights in a kitchen")]}
    with pytest.raises(InputError, match="none of the 1 things"):
        make_forgeries(RegionSet(write_set(tmp_path / "genuine", scenes)), tmp_path / "forged", 1, rules)
    assert not (tmp_path / "forged").exists()


@pytest.mark.usefixtures("db")
def test_photos_are_labelled_and_marked(tmp_path):
    photos = write_samples(tmp_path / "photos", ["coffee"])
    sample("astronaut").resize((2048, 2048)).save(photos / "big.jpg")
    (photos / "empty.jpg").touch()
    captioner, skipped = FakeCaptioner({"big.jpg": ["A woman in a suit"], "coffee.jpg": ["a cup"]}), []
    assert label_photos(find_images(photos), tmp_path / "set", captioner, on_skipped=skipped.append) == (2, 2)
    regions = RegionSet(tmp_path / "set")
    big, _ = regions.read()
    assert (big.width, big.regions[0].caption, regions.counts.boxes_clipped) == (1024, "a woman in a suit", 0)
    assert [one.file for one in skipped] == ["empty.jpg"]
    assert all(one["labels"].startswith("model-labelled") for one in json.loads(regions.file.read_text()))


@pytest.mark.usefixtures("db")
def test_a_named_object_can_be_cut_out_of_labelled_photos(tmp_path):
    class Naming(FakeCaptioner):
        def regions(self, photo):
            scene, thing = super().regions(photo)
            return [scene, thing.model_copy(update={"label": "cake"})]

    files = find_images(write_samples(tmp_path / "photos", ["coffee"]))
    label_photos(files, tmp_path / "set", Naming(otherwise=["a kitchen", "a cake is on a plate"]))
    assert list(Catalogue(RegionSet(tmp_path / "set").read()).things) == ["cake"]


def test_a_long_caption_is_cut_after_a_noun():
    assert shorten("A man's dog is running on the beach with a big red ball.") == "a man's dog is running on the beach"
    assert shorten("A dog.") == "a dog"
