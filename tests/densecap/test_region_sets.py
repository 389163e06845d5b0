import json
import shutil
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from densecap_support import region, write_set
from phototrace.captioning.genome.captions import words_of
from phototrace.captioning.genome.layout import Origin, TrueRegion
from phototrace.captioning.genome.reading import RegionSet
from phototrace.captioning.genome.records import read_records, read_split
from phototrace.captioning.genome.writing import NewImage, write_region_set
from phototrace.errors import InputError
from support import sample

WHOLE = region((0, 0, 50, 50), "a thing")


def test_whatever_is_left_out_is_counted(tmp_path):
    coffee = [
        ((10, 10, 50, 50), "A Cup, on the table. "),
        ((-5, 350, 100, 100), "one two three four five six seven eight nine ten"),
        ((10, 10, 50, 50), "one two three four five six seven eight nine ten eleven"),
        ((700, 10, 50, 50), "beyond the edge"),
        ((10, 10, 0, 50), "flat"),
        ((10, 10, 50, 50), " . "),
    ]
    write_set(tmp_path, {"coffee": coffee, "chelsea": []}, [{"image_id": n, "regions": [WHOLE]} for n in (7, 8)])
    (tmp_path / "VG_100K/8.jpg").write_bytes((tmp_path / "VG_100K/2.jpg").read_bytes()[:3000])
    regions = RegionSet(tmp_path)
    (image,) = regions.read()
    assert image.regions == [((10, 10, 60, 60), "a cup on the table"), ((0, 350, 95, 400), coffee[1][1])]
    counts = regions.counts.model_dump(exclude={"examples", "unknown_ids"})
    assert counts == dict.fromkeys(counts, 1) | {"regions": 2, "boxes_outside": 2}
    assert "missing images 1" in str(regions.counts) and "8.jpg: truncated" in str(regions.counts)


def test_boxes_are_in_the_upright_frame(tmp_path):
    write_set(tmp_path, {"coffee": [((0, 500, 400, 100), "the bottom")]})
    exif = Image.Exif()
    exif[0x0112] = 6
    sample("coffee").save(tmp_path / "VG_100K_2/1.jpg", exif=exif)
    (image,) = RegionSet(tmp_path).read()
    assert (image.width, image.height, image.regions[0].corners) == (400, 600, (0, 500, 400, 600))


def test_images_elsewhere_are_read_only_when_their_folder_is_given(tmp_path):
    folder = write_set(tmp_path / "set", more=[{"id": 9, "file": "../elsewhere/1.jpg", "regions": [WHOLE]}])
    shutil.move(folder / "VG_100K_2", tmp_path / "elsewhere")
    assert len(list(RegionSet(folder).read())) == 1
    assert len(list(RegionSet(folder, [tmp_path / "elsewhere"]).read())) == 3


def test_two_different_images_with_one_id_are_refused(tmp_path):
    write_set(tmp_path)
    shutil.copy(tmp_path / "VG_100K_2/1.jpg", tmp_path / "1.jpg")
    assert len(list(RegionSet(tmp_path).read())) == 3
    sample("rocket").save(tmp_path / "1.jpg")
    with pytest.raises(InputError, match="image 1 could be"):
        list(RegionSet(tmp_path).read())


@pytest.mark.parametrize(("written", "read"), [(17, "17"), (17.0, "17"), ("017", "017")])
def test_ids_may_be_numbers_or_text(tmp_path, written, read):
    (file := tmp_path / "regions.json").write_text(json.dumps([{"id": written, "regions": []}]))
    assert [record.id for record in read_records(file)] == [read]


def test_a_split_chooses_images(tmp_path):
    (splits := write_set(tmp_path) / "splits.json").write_text('{"train": [1, 3], "test": [2.0, "n/a"]}')
    regions = RegionSet(tmp_path, only=read_split(splits, "test"))
    assert [one.file.name for one in regions.read()] == ["VG_100K/2.jpg"]
    assert "ids of the split that have no record 1" in str(regions.counts)
    with pytest.raises(InputError, match="no image under 'val'"):
        read_split(splits, "val")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"id": 1, "regions": []}, {"id"', "damaged after image 1"),
        ('{"annotations": []}', "lists no image"),
        ('[{"id": 1, "regions": [{"phrase": "a", "x": 1, "y": 1, "width": 2}]}]', "image 1: regions.0.height"),
        ('[{"id": 5, "regions": []}]', "no usable image.*no file for image 5"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "region_descriptions.json").write_text(content, encoding="utf-8-sig")
    with pytest.raises(InputError, match=message):
        list(RegionSet(tmp_path).read())


def test_the_file_is_never_held_whole(tmp_path):
    record = {"id": 1, "regions": [region((0, 0, 9, 9), "word " * 200)] * 10}
    (file := tmp_path / "regions.json").write_text(json.dumps([record] * 1000))
    tracemalloc.start()
    count = sum(1 for _ in read_records(file))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000 and peak < file.stat().st_size / 10


def test_a_set_is_written_whole_or_not_at_all(tmp_path):
    image = NewImage(np.asarray(sample()), [TrueRegion((1, 2, 30, 40), "a café")], ["a.jpg"])

    def failing():
        yield image
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_region_set(tmp_path / "set", failing(), Origin())
    assert not list(tmp_path.iterdir())
    assert write_region_set(tmp_path / "set", [image, image], Origin(labels="model-labelled")) == (2, 2)
    written = RegionSet(tmp_path / "set")
    assert [one.regions for one in written.read()] == [image.regions] * 2
    assert written.origin.labels == "model-labelled"
    with pytest.raises(InputError, match="not empty"):
        write_region_set(tmp_path / "set", [image], Origin())


@given(st.text(st.characters(max_codepoint=0x24F)))
def test_words_are_stable(caption):
    assert words_of(" ".join(words_of(caption))) == words_of(caption)
