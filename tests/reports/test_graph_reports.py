import base64
import io
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base

from phototrace import build_graph
from phototrace.images import ImageFile, Metadata, load_photo
from phototrace.provenance.evidence import Evidence
from phototrace.provenance.graph import Link, Node, ProvenanceGraph
from phototrace.provenance.links import Related
from phototrace.reports.graph_files import write_graph
from phototrace.reports.graph_layout import lay_out
from phototrace.reports.graph_page import graph_page
from phototrace.reports.graph_scene import scene_of
from phototrace.reports.graph_words import conclusion
from phototrace.reports.link_views import link_views
from phototrace.reports.originals import original_of
from support import encoded, sample

SAME = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
AWKWARD = '=é "<b>x</b>" &amp; \\N.png'


@pytest.fixture(scope="module")
def case():
    edited = sample().crop((40, 30, 480, 470))
    edited.paste(sample("coffee").resize((120, 100)), (40, 300))
    files = [ImageFile("first.png", encoded(sample(), "PNG")), ImageFile(AWKWARD, encoded(edited, "PNG"))]
    return build_graph([*files, ImageFile("<i>empty", b"")]), files


def written(case, path):
    write_graph(path, *case, name="<u>case</u>", paths=True)
    return path


def test_the_report_stands_alone_and_keeps_names_as_text(case, tmp_path, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(written(case, tmp_path / "report.html").as_uri())
    text = page.inner_text("main")
    assert AWKWARD in text and "<u>case</u>" in text and "Skipped: empty file" in text
    assert "The earliest is first.png" in text
    assert page.locator("i, u").count() == 0
    page.click("svg a")
    assert page.locator("section:target canvas").count() == 3
    assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
    page.close()


@pytest.mark.parametrize("suffix", ["html", "png", "svg"])
def test_images_one_pixel_high_or_wide_are_drawn(suffix, tmp_path):
    files = [ImageFile(f"{size}", encoded(sample().resize(size), "PNG")) for size in ((1000, 1), (1, 1000), (1, 1))]
    assert written((build_graph(files), files), tmp_path / f"graph.{suffix}").stat().st_size > 1000


def test_before_is_aligned_and_the_difference_shows_only_the_change(case):
    graph, files = case
    before, after, difference = link_views(graph.links[0], *map(load_photo, files))
    assert np.array_equal(before[:280], after[:280])
    assert difference[:280].max() <= 4
    assert difference[310:390, 50:150].mean() > 150


def test_graphml_and_dot_keep_names_as_text(case, tmp_path):
    read = nx.read_graphml(written(case, tmp_path / "graph.GraphML"))
    assert [(read.nodes[a]["file"], read.nodes[b]["file"]) for a, b in read.edges] == [("first.png", AWKWARD)]
    assert r'0 [label="=é \"<b>x</b>\" &amp;amp; \\N.png"]' in written(case, tmp_path / "graph.dot").read_text()


def test_the_picture_shows_the_thumbnails(case, tmp_path):
    picture = Image.open(written(case, tmp_path / "graph.png"))
    assert picture.height > picture.width
    assert len(picture.getcolors(10**6)) > 10_000


def test_a_picture_replaces_an_earlier_one(case, tmp_path):
    assert written(case, tmp_path / "graph.png") == written(case, tmp_path / "graph.png")


@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from(["edit", "edit", "donor", None])), max_size=30))
def test_cards_never_overlap_and_versions_lie_below_their_parents(steps):
    links = [Link(source=n % at, target=at, confidence=1, kind=kind) for at, (n, kind) in enumerate(steps, 1) if kind]
    node = Node(file="", sha256="", width=1, height=1, format="")
    places = lay_out(ProvenanceGraph(method="auto", nodes=(node,) * (len(steps) + 1), links=tuple(links))).places
    ordered = sorted((row, column) for column, row in places.values())
    assert len(ordered) == len(steps) + 1
    assert all(a[0] != b[0] or b[1] - a[1] >= 1 for a, b in pairwise(ordered))
    assert all(places[link.source][1] < places[link.target][1] for link in links)


def canvas(page, name):
    address = page.locator(f".{name} canvas").first.evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGB")).astype(int)


def tagged(image, orientation=1, **options):
    exif = Image.Exif()
    exif.update({Base.Orientation: orientation, Base.ImageDescription: "taken at home"})
    return encoded(image, exif=exif, comment="taken at home", **options) + b"taken at home"


def test_the_page_draws_the_same_views_as_the_library_and_slides_between_them(tmp_path, browser):
    later = sample().rotate(5, Image.Resampling.BICUBIC).crop((40, 40, 470, 470)).point(lambda level: level * 0.8)
    turned = tagged(sample().transpose(Image.Transpose.ROTATE_90), 6, quality=92)
    graph = build_graph([ImageFile("a", turned), ImageFile("b", tagged(later, progressive=True))])
    page = browser.new_page()
    page.goto(written((graph, graph.files), tmp_path / "report.html").as_uri())
    page.wait_for_selector(".drawn")
    [link] = graph.links
    views = link_views(link, *(load_photo(graph.files[end]) for end in link.ends))
    assert np.array_equal(canvas(page, "after"), views.after)
    assert np.abs(canvas(page, "before") - views.before).mean() < 0.3
    assert np.abs(canvas(page, "difference") - views.difference).mean() < 2
    page.locator(".views input").fill("20")
    assert "20%" in page.locator(".after .picture").evaluate("one => getComputedStyle(one).clipPath")
    page.emulate_media(media="print")
    assert page.locator(".after").bounding_box()["x"] > page.locator(".before").bounding_box()["x"]
    page.close()


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "PNG"])
def test_an_embedded_image_has_the_same_pixels_and_no_metadata(kind):
    photo = load_photo(ImageFile("a", tagged(sample(), file_format=kind)))
    content = base64.b64decode(original_of(photo, 10**6).uri.partition(",")[2])
    assert b"at home" not in content
    assert np.array_equal(load_photo(ImageFile("a", content)).pixels, photo.pixels)


def made_up(*links, names="abc", **more):
    nodes = tuple(Node(file=name, sha256="", width=512, height=512, format="JPEG") for name in names)
    steps = (Link(source=a, target=b, confidence=0.99, direction_confidence=p, homography=SAME) for a, b, p in links)
    return ProvenanceGraph(method="auto", nodes=nodes, links=tuple(steps), **more)


def test_a_report_is_little_larger_than_its_jpegs_and_names_no_folder():
    names = [f"home/ana/leak {at}/photo.jpg" for at in range(15)]
    files = [ImageFile(name, encoded(sample().rotate(at), quality=92)) for at, name in enumerate(names)]
    graph = made_up(*((at, at + 1, 0.99) for at in range(14)), names=names)
    page = graph_page(graph, files)
    assert len(page) < 2 * sum(len(file.read()) for file in files)
    assert "home/ana" not in page and "photo.jpg [15 of 15]" in page
    assert names[3] in graph_page(graph, files, paths=True)


def test_a_conclusion_is_only_as_sure_as_its_weakest_link():
    sure, doubtful = made_up((0, 1, 0.99), (1, 2, 0.95)), made_up((0, 1, 0.99), (1, 2, 0.52))
    assert conclusion(sure) == ["3 images are versions of one photo. The earliest is a."]
    assert "best guess" in conclusion(doubtful)[0] and "b came before c (52%)" in conclusion(doubtful)[0]
    assert [any(card.earliest for card in scene_of(one).cards) for one in (sure, doubtful)] == [True, False]


def test_a_relation_is_told_once_for_two_families_and_never_within_one():
    related = tuple(Related(nodes=x, relation="common source", confidence=0.95) for x in ((0, 1), (0, 2), (1, 2)))
    evidence = Evidence(candidates=(), root_scores={}, related=related, left_out=("Dense matching was left out.",))
    graph = made_up((0, 1, 0.99), evidence=evidence)
    assert graph.to_dict()["related"] == [{"nodes": [0, 2], "relation": "common source", "confidence": 0.95}]
    assert "an earlier version is missing" in conclusion(graph)[1]
    assert conclusion(graph)[2:] == graph.to_dict()["leftOut"] == ["Dense matching was left out."]
    assert [tie.label for tie in scene_of(graph).ties] == ["common source"]


@pytest.mark.parametrize(("direction", "stronger"), [(0.99, "pixels are"), (0.6, "metadata is")])
def test_a_disagreement_with_metadata_says_which_is_the_stronger(direction, stronger):
    graph = made_up((0, 1, direction), names="ab")
    dated = (
        x.model_copy(update={"metadata": Metadata(modified=f"202{5 - at}-01-01")}) for at, x in enumerate(graph.nodes)
    )
    [clash] = graph.model_copy(update={"nodes": tuple(dated)}).to_dict()["nodes"][1]["contradictions"]
    assert f"the {stronger} the stronger" in clash
