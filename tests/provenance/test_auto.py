import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps
from PIL.ExifTags import IFD, Base

from phototrace import build_graph
from phototrace.errors import InputError
from phototrace.example import write_example
from phototrace.images import ImageFile
from support import SAMPLES, encoded, sample

EXAMPLE_LINKS = {
    ("coffee.jpg", "forum.jpg"),
    ("cat.jpg", "forum.jpg"),
    ("coffee.jpg", "menu.webp"),
    ("coffee.jpg", "thumbnail.jpg"),
    ("forum.jpg", "news.jpg"),
    ("forum.jpg", "story.jpg"),
    ("news.jpg", "repost.jpg"),
}


def named_links(graph):
    return {(graph.nodes[link.source].file, graph.nodes[link.target].file): link for link in graph.links}


def graph_of(**contents):
    return build_graph([ImageFile(name, content) for name, content in contents.items()])


def captioned(image):
    image = image.resize((480, 360))
    font = ImageFont.load_default(48)
    ImageDraw.Draw(image).text((240, 310), "BREAKING NEWS", "white", font, "mm", stroke_width=3, stroke_fill="black")
    return image


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    write_example(folder)
    return folder, build_graph(folder)


def test_the_example_gives_its_true_history(example):
    _, graph = example
    assert set(named_links(graph)) == EXAMPLE_LINKS
    assert [graph.nodes[family.earliest].file for family in graph.families] == ["coffee.jpg", "cat.jpg", "rocket.jpg"]


def test_a_paste_is_located_in_both_images(example):
    links = named_links(example[1])
    host, donor = links["coffee.jpg", "forum.jpg"], links["cat.jpg", "forum.jpg"]
    assert (host.kind, donor.kind) == ("edit", "donor")
    assert host.region.corners == pytest.approx((199, 47, 379, 193), abs=14)
    assert donor.region.corners == pytest.approx((199, 47, 379, 193), abs=14)
    assert donor.source_region.corners == pytest.approx((107, 67, 373, 283), abs=20)


def test_names_and_order_do_not_matter(example, tmp_path):
    folder, graph = example
    files = sorted(folder.iterdir(), reverse=True)
    renamed = build_graph([shutil.copy(file, tmp_path / f"{at}.dat") for at, file in enumerate(files)])

    def by_content(one):
        return {
            (one.nodes[link.source].sha256, one.nodes[link.target].sha256): link.model_dump(
                exclude={"source", "target"}
            )
            for link in one.links
        }

    assert by_content(renamed) == by_content(graph)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda x: x.crop((64, 0, 448, 512)), "crop: 75% of the picture kept"),
        (lambda x: x.resize((384, 384), Image.Resampling.LANCZOS), "scale: to 75%"),
        (lambda x: x.rotate(-7.5, Image.Resampling.BICUBIC), "rotation: 7.5 degrees clockwise"),
        (lambda x: x.transform(x.size, Image.Transform.AFFINE, (1, 0.1, -25, 0, 1, 0), 3), "shear: 5.7 degrees"),
        (ImageOps.mirror, "mirror: left to right"),
        (ImageOps.flip, "mirror: top to bottom"),
        (lambda x: ImageOps.expand(x, (0, 64)), "border: 20% of the new canvas"),
        (lambda x: ImageEnhance.Brightness(x).enhance(0.8), "tone or colour: darker"),
        (ImageOps.grayscale, "tone or colour: turned grey"),
        (lambda x: x.filter(ImageFilter.GaussianBlur(1.5)), "blur: "),
        (lambda x: x.filter(ImageFilter.UnsharpMask(1.5, 120, 0)), "sharpen: "),
        (lambda x: x, "recompression: saved as JPEG at about quality 80"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_edit_is_named_with_its_amount(edit, words):
    links = named_links(graph_of(before=encoded(sample(), "PNG"), after=encoded(edit(sample()), quality=80)))
    assert list(links) == [("before", "after")]
    assert [str(one)[: len(words)] for one in links["before", "after"].edits] == [words]


def test_a_lossless_mirror_has_no_sure_direction():
    (link,) = graph_of(a=encoded(sample(), "PNG"), b=encoded(ImageOps.mirror(sample()), "PNG")).links
    assert link.uncertain
    assert link.confidence > 0.9


def test_copies_stay_separate_nodes_linked_as_copies():
    jpeg = encoded(sample())
    decoded = encoded(Image.open(ImageFile("", jpeg).open()), "PNG")
    graph = graph_of(a=jpeg, b=jpeg, c=decoded)
    assert {ends: link.kind for ends, link in named_links(graph).items()} == {("a", "b"): "copy", ("a", "c"): "copy"}


def test_unrelated_photos_stay_unlinked_even_under_one_caption():
    assert graph_of(**{name: encoded(captioned(sample(name))) for name in SAMPLES[:5]}).links == ()


def test_images_with_too_little_detail_are_linked_to_nothing():
    flat, dot = encoded(Image.new("RGB", (200, 200), "white"), "PNG"), encoded(Image.new("RGB", (1, 1)), "PNG")
    graph = graph_of(a=flat, b=flat, c=dot, d=encoded(sample()))
    assert (len(graph.nodes), graph.links) == (4, ())


@pytest.mark.parametrize("twin", ["cmyk", "palette", "sixteen bits", "rotated"])
def test_an_unusual_file_links_to_its_ordinary_twin(twin):
    photo, exif = sample("coffee"), Image.Exif()
    exif[Base.Orientation] = 6
    content = {
        "cmyk": lambda: encoded(photo.convert("CMYK")),
        "palette": lambda: encoded(photo, "GIF"),
        "sixteen bits": lambda: encoded(Image.fromarray(np.asarray(photo.convert("L"), np.uint16) * 3 + 500), "PNG"),
        "rotated": lambda: encoded(photo.transpose(Image.Transpose.ROTATE_90), exif=exif),
    }[twin]()
    (link,) = graph_of(ordinary=encoded(photo, "PNG"), unusual=content).links
    assert "rotation" not in [edit.kind for edit in link.edits]


def test_a_panorama_wider_than_opencv_can_warp():
    strip = Image.new("RGB", (33_000, 200))
    for at, name in enumerate(SAMPLES):
        strip.paste(sample(name).resize((4125, 200)), (at * 4125, 0))
    assert len(graph_of(a=encoded(strip, quality=95), b=encoded(strip, quality=60)).links) == 1


def test_metadata_is_flagged_but_never_believed():
    def dated(image, when):
        exif = Image.Exif()
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = when
        return encoded(image, quality=90, exif=exif)

    crop = sample().crop((50, 50, 400, 400))
    graph = graph_of(crop=dated(crop, "2001:01:01 00:00:00"), whole=dated(sample(), "2020:01:01 00:00:00"))
    assert list(named_links(graph)) == [("whole", "crop")]
    assert [len(node["contradictions"]) for node in graph.to_dict()["nodes"]] == [1, 0]


def test_fewer_than_two_usable_images_is_an_error_that_names_the_rest():
    with pytest.raises(InputError, match=r"at least two usable images.*b: empty file"):
        graph_of(a=encoded(sample()), b=b"")
