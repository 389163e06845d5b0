import base64
import io
import re
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from phototrace import build_graph
from phototrace.images import ImageFile, load_photo
from phototrace.provenance.graph import Link, Node, ProvenanceGraph
from phototrace.reports.graph_files import write_graph
from phototrace.reports.graph_layout import lay_out
from phototrace.reports.link_views import link_views
from support import encoded, sample

AWKWARD = '=é "<b>x</b>" &amp; \\N.png'


@pytest.fixture(scope="module")
def case():
    edited = sample().crop((40, 30, 480, 470))
    edited.paste(sample("coffee").resize((120, 100)), (40, 300))
    files = [ImageFile("first.png", encoded(sample(), "PNG")), ImageFile(AWKWARD, encoded(edited, "PNG"))]
    return build_graph([*files, ImageFile("<i>empty", b"")]), files


def written(case, path):
    write_graph(path, *case, name="<u>case</u>")
    return path


def test_the_report_stands_alone_and_keeps_names_as_text(case, tmp_path, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(written(case, tmp_path / "report.html").as_uri())
    text = page.inner_text("main")
    assert AWKWARD in text and "<u>case</u>" in text and "Skipped: empty file" in text
    assert "The earliest is first.png" in text
    assert page.locator("i, u, script").count() == 0
    page.click("svg a")
    assert page.locator("section:target img").count() == 3
    assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
    page.close()


@pytest.mark.parametrize("suffix", ["html", "png", "svg"])
def test_images_one_pixel_high_or_wide_are_drawn(suffix, tmp_path):
    files = [ImageFile(f"{size}", encoded(sample().resize(size), "PNG")) for size in ((1000, 1), (1, 1000), (1, 1))]
    assert written((build_graph(files), files), tmp_path / f"graph.{suffix}").stat().st_size > 1000


def test_the_after_image_in_the_report_is_lossless(case, tmp_path):
    content = re.search(r'base64,([^"]+)" alt="After"', written(case, tmp_path / "report.html").read_text())[1]
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(content))), load_photo(case[1][1]).pixels)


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
