import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from phototrace.images import ImageFile, load_photo
from phototrace.investigation.previews import compare_previews
from phototrace.investigation.suspect_regions import regions_of, score_of
from phototrace.traces.clones import find_clones
from phototrace.traces.heatmaps import Traces
from support import encoded, sample

CAT = sample("chelsea")
EYE = (130, 75, 220, 155)


def cloned(content):
    photo = load_photo(ImageFile("file", content))
    return regions_of(photo, find_clones(photo.pixels), None)


def holds(outline, x, y):
    return cv2.pointPolygonTest(np.array(outline, np.int32), (x, y), False) > 0


@pytest.mark.parametrize(
    "edit",
    [lambda piece: piece, ImageOps.mirror, lambda piece: piece.rotate(25, Image.Resampling.BICUBIC).resize((104, 92))],
    ids=["moved", "mirrored", "turned and enlarged"],
)
def test_both_ends_of_a_clone_are_outlined(edit):
    forged = CAT.copy()
    forged.paste(edit(CAT.crop(EYE)), (330, 200))
    first, second = sorted(cloned(encoded(forged, quality=80)), key=lambda region: min(region.outline))
    assert first.pair == second.pair and first.kind == "cloned"
    assert holds(first.outline, 175, 115) and holds(second.outline, 378, 243)
    assert not holds(first.outline, 250, 115)


@pytest.mark.parametrize("name", ["chelsea", "coins", "brick", "checkerboard", "rocket"])
def test_things_that_look_alike_are_not_clones(name):
    assert cloned(encoded(sample(name), quality=85)) == ()


def test_exact_tiles_and_repeated_words_are_not_clones():
    wall, page = sample("astronaut"), Image.new("RGB", (500, 300), "white")
    for x in range(20, 420, 110):
        wall.paste(CAT.crop(EYE), (x, 200))
    for at, words in enumerate(("first: a sentence said twice", "other words", "later on, a sentence said twice")):
        ImageDraw.Draw(page).text((10, 20 + 90 * at), words, "black", font_size=30)
    assert cloned(encoded(wall, quality=90)) == cloned(encoded(page, "PNG")) == ()


def test_a_trace_is_outlined_at_full_size_and_only_where_it_flags_the_picture():
    photo, calm = load_photo(ImageFile("file", encoded(sample("coffee"))), 150), np.full((20, 30), -8, np.float32)
    filled, speck = calm.copy(), calm.copy()
    filled[2:6, 20:25] = speck[9, 9] = 6
    [region] = regions_of(photo, [], Traces(calm, filled, calm))
    assert region.kind == "filled" and holds(region.outline, 450, 80) and not holds(region.outline, 380, 80)
    assert score_of([], Traces(speck, calm, calm)) < 0 < score_of([], Traces(calm, filled, calm))
    assert regions_of(photo, [], Traces(speck, calm, calm)) == ()


def previewed(picture, shown, orientation=1):
    """A JPEG whose EXIF holds a thumbnail padded with black, as a camera's does."""
    thumbnail = encoded(ImageOps.pad(shown, (160, 120)), quality=75)
    exif = b"II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, orientation, 26)
    exif += struct.pack("<HHHIIHHIII", 2, 0x201, 4, 1, 56, 0x202, 4, 1, len(thumbnail), 0) + thumbnail
    [preview] = compare_previews(load_photo(ImageFile("file", encoded(picture, exif=b"Exif\0\0" + exif))))
    return preview


def test_a_thumbnail_still_shows_what_was_removed():
    before, after = sample("coffee"), sample("coffee")
    before.paste(CAT.crop(EYE), (460, 40))
    preview = previewed(after, before)
    [outline] = preview.regions
    assert preview.verdict == "changed" and holds(outline, 505, 80) and not holds(outline, 300, 200)


def test_other_verdicts_on_a_thumbnail():
    coffee = sample("coffee")
    assert [previewed(coffee, coffee, turn).verdict for turn in (1, 6)] == ["same", "same"]
    assert previewed(coffee.crop((100, 0, 480, 380)), coffee).verdict == "wider"
    assert previewed(coffee, CAT).verdict == "unmatched"
