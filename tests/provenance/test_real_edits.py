"""Edits that keypoints miss or that leave no marks of saving, and pictures that are not edits of each other."""

import io
import os
import subprocess
import sys

import cv2
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from skimage.data import stereo_motorcycle

from phototrace import build_graph
from phototrace.evaluation.cases import read_cases
from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.images import ImageFile, load_photo
from phototrace.matching.pyramid import Pyramid
from phototrace.models.backbone import DEVIATION, LAYERS, MEAN, MODEL, load_backbone
from phototrace.provenance.scoring.outlines import outlines_of
from phototrace_training.edits import cameras, fills
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.histories.cases import make_cases
from support import SAMPLES, encoded, sample, write_samples

CAT, CUP, PILOT = map(sample, ("chelsea", "coffee", "astronaut"))


def posted(image, zoom=1.0, quality=85):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    return encoded(image.resize((round(image.width * zoom), round(image.height * zoom))), quality=quality)


def graph_of(**contents):
    return build_graph([ImageFile(name, content) for name, content in contents.items()])


def ends_of(graph):
    return [(graph.nodes[link.source].file, graph.nodes[link.target].file) for link in graph.links]


def mask_of(outlines, size):
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [np.array(one, np.int32) for one in outlines], 1)


def removal():
    """The model shuttle and the helmet are painted out, and the forgery is the larger and better file."""
    hole = cv2.rectangle(np.zeros((512, 512), np.uint8), (350, 0), (470, 290), 255, -1)
    hole = cv2.circle(hole, (170, 350), 48, 255, -1)
    return posted(PILOT, 0.8, 75), posted(fills.fill(np.asarray(PILOT), hole, Chance(1)), 1, 92), hole > 0


def test_the_backbone_gives_what_the_original_implementation_does():
    import torch
    from transformers import Dinov2Model

    from phototrace.models.hub import model_folder

    pixels = np.asarray(CAT.resize((140, 98)))
    with torch.no_grad():
        scaled = torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        states = Dinov2Model.from_pretrained(model_folder(MODEL))(scaled, output_hidden_states=True).hidden_states
    expected = np.stack([states[layer][0, 1:].reshape(7, 10, -1) for layer in LAYERS])
    assert load_backbone().describe(pixels, (10, 7)).layers == pytest.approx(expected, abs=0.01)


def test_a_removal_is_the_later_picture_and_each_change_has_its_outline():
    original, forged, hole = removal()
    graph = graph_of(original=original, forged=forged)
    assert ends_of(graph) == [("original", "forged")]
    [link] = graph.links
    found = mask_of([one.outline for one in link.regions], (512, 512)) > 0
    assert len(link.regions) == 2
    assert 2 * (found & hole).sum() / (found.sum() + hole.sum()) > 0.85
    assert not {one.change for one in link.regions} & {"added", "text"}
    assert any("filled in" in reason for reason in link.reasons)


def test_without_the_backbone_the_graph_says_so_and_claims_less(tmp_path):
    for name, content in zip("ab", removal(), strict=False):
        (tmp_path / f"{name}.jpg").write_bytes(content)
    program = (
        "import sys, phototrace; graph = phototrace.build_graph(sys.argv[1]); [link] = graph.links;"
        "print(link.uncertain, 'torch' in sys.modules, *graph.left_out)"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path], env=offline, text=True)
    assert printed.startswith("True False The evidence of content was left out")


def test_a_cloned_region_is_named():
    forged = CUP.copy()
    forged.paste(CUP.crop((330, 230, 430, 330)), (470, 20))
    graph = graph_of(original=posted(CUP, 0.8), forged=posted(forged))
    assert ends_of(graph) == [("original", "forged")]
    assert [one.change for one in graph.links[0].regions] == ["cloned"]


def test_a_subject_that_was_cut_out_recoloured_and_shrunk_is_traced_to_its_photo():
    head = ImageOps.colorize(ImageOps.mirror(PILOT.crop((140, 10, 310, 230))).convert("L"), "navy", "lime")
    head, forged = head.resize((100, 120)), CUP.copy()
    ImageDraw.Draw(mask := Image.new("L", head.size)).ellipse((0, 0, *head.size), 255)
    forged.paste(head, (240, 70), mask)
    assert ends_of(graph_of(pilot=posted(PILOT), forged=posted(forged, 1, 70), cat=posted(CAT))) == [
        ("pilot", "forged")
    ]


def test_a_picture_drawn_anew_is_linked_but_not_surely():
    drawn = fills.wobble(cv2.stylization(np.asarray(PILOT)), Chance(0), 5, 60)
    graph = graph_of(photo=posted(PILOT), drawn=posted(drawn, 0.9), cup=posted(CUP))
    assert [set(ends) for ends in ends_of(graph)] == [{"photo", "drawn"}]
    assert not graph.links[0].sure


@pytest.mark.parametrize(
    ("edit", "kind"), [(ImageOps.invert, "negative"), (lambda x: x.point(lambda level: level // 12), "tone or colour")]
)
def test_a_negative_and_a_very_dark_copy_are_linked(edit, kind):
    photo = encoded(CAT)
    graph = graph_of(photo=photo, copy=encoded(edit(Image.open(io.BytesIO(photo))), quality=80))
    assert ends_of(graph) == [("photo", "copy")]
    assert kind in [one.kind for one in graph.links[0].edits]


def bracket():
    scene = Material(np.asarray(CUP), np.zeros((CUP.height, CUP.width), np.uint8))
    return list(cameras.bracketed(scene, 2, None, Chance(2)))


@pytest.mark.parametrize(
    ("pictures", "relation"),
    [
        (lambda: stereo_motorcycle()[:2], "same scene"),
        (bracket, "same scene"),
        (lambda: (PILOT.crop((0, 0, 360, 400)), PILOT.crop((130, 90, 512, 512))), "common source"),
    ],
    ids=["stereo", "bracket", "two crops"],
)
def test_pictures_that_belong_together_are_related_and_not_linked(pictures, relation):
    document = graph_of(**{name: posted(one) for name, one in zip("ab", pictures(), strict=True)}).to_dict()
    assert document["links"] == []
    assert [(one["nodes"], one["relation"]) for one in document["related"]] == [([0, 1], relation)]


@pytest.fixture(scope="module")
def pyramid():
    return Pyramid(load_photo(ImageFile("cup", encoded(CUP))))


@given(x=st.integers(10, 100), y=st.integers(10, 50), side=st.integers(30, 90), is_ring=st.booleans())
def test_outlines_cover_a_change_and_not_what_it_surrounds(pyramid, x, y, side, is_ring):
    mask = cv2.rectangle(
        np.zeros(pyramid.thumb_grey.shape, np.uint8), (x, y), (x + side, y + side), 1, 9 if is_ring else -1
    )
    drawn = mask_of(outlines_of(mask, pyramid, 1 - mask), CUP.size)
    true = cv2.resize(mask, CUP.size, interpolation=cv2.INTER_NEAREST_EXACT)
    assert 2 * (drawn & true).sum() / (drawn.sum() + true.sum()) > 0.9


@pytest.mark.parametrize(("story", "count", "floor"), [("family", 4, 0.85), ("pair", 10, 0.7), ("shots", 6, 0.6)])
def test_accuracy_holds_its_floor_on_cases_made_from_the_bundled_photos(tmp_path, story, count, floor):
    make_cases(write_samples(tmp_path / "photos"), tmp_path / "cases", count, seed=7, story=story)
    scores = []
    for case in read_cases(tmp_path / "cases"):
        found = NamedGraph.of(build_graph(case.files))
        scores.append(overlap(found, case.truth, True).eo if case.edits else float(not found.links))
    assert np.mean(scores) >= floor


def test_copies_of_an_absent_photo_all_stay_joined_by_a_link_or_a_relation():
    chance = Chance(0)
    graph = graph_of(**{str(n): posted(CAT, chance.uniform(0.6, 1), chance.randint(60, 92)) for n in range(12)})
    joined = nx.Graph([*(link.ends for link in graph.links), *(one.nodes for one in graph.related)])
    assert len(joined) == 12 and nx.is_connected(joined)
    assert min(link.confidence for link in graph.links) >= 0.5


def test_a_large_case_grows_by_comparing_only_the_newcomer_and_its_neighbours(monkeypatch):
    from phototrace.provenance import extend

    files, chance = [], Chance(0)
    for name in SAMPLES[:6]:
        image = sample(name).resize((256, 200))
        for step in range(6):
            files.append(ImageFile(f"{name}{step}", encoded(image, quality=chance.randint(85, 95))))
            image = Image.open(files[-1].open()).crop((6, 4, image.width - 4, image.height - 2))
    compared, weigh = [], extend.weigh_files
    monkeypatch.setattr(extend, "weigh_files", lambda photos, *rest: compared.extend(photos) or weigh(photos, *rest))
    grown = build_graph(files, earlier=build_graph([one for one in files if one.name != "coffee2"]))
    assert 0 < len(compared) <= len(files) / 2
    assert set(ends_of(grown)) == {(f"{name}{n}", f"{name}{n + 1}") for name in SAMPLES[:6] for n in range(5)}
