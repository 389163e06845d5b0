"""The library code behind the pages."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from case_support import write_case
from phototrace.evaluation.cases import read_cases
from phototrace.evaluation.comparison import difference, latest
from phototrace.evaluation.detection import ScoredImage, Variant, auc
from phototrace.evaluation.measure import Method, measure
from phototrace.evaluation.results import CaseDetail, Evaluation, JudgedLink, JudgedNode
from phototrace.evaluation.thresholds import cut_at, own_threshold, roc_curve
from phototrace.reports import judged_drawing
from phototrace.reports.judged_drawing import COLOURS, judged_svg

SCORES = st.lists(st.integers(0, 128).map(lambda rank: rank / 128), min_size=1, max_size=20)
VERDICTS = st.sampled_from(["right", "reversed", "missed", "false"])


def scored(forged, genuine, flagged_from=1.0):
    return [
        ScoredImage(file="", sha256=None, forged=kind, score=score, flagged=score >= flagged_from, findings=[])
        for kind, scores in ((True, forged), (False, genuine))
        for score in scores
    ]


@given(SCORES, SCORES)
def test_the_area_under_the_curve_is_the_stored_auc(forged, genuine):
    alarms, caught = zip(*roc_curve(scored(forged, genuine)), strict=True)
    assert np.trapezoid(caught, alarms) == pytest.approx(auc(forged, genuine).value)


@given(SCORES, SCORES, st.floats(0, 1))
def test_the_slider_starts_where_the_check_decided(forged, genuine, flagged_from):
    images = scored(forged, genuine, flagged_from)
    cut = cut_at(images, own_threshold(images, Variant(), 0.05))
    assert cut.caught + cut.false_alarms == [one for one in images if one.flagged]


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_an_image_that_was_not_judged_is_wrong_at_every_threshold(threshold):
    cut = cut_at([one.model_copy(update={"error": "empty file"}) for one in scored([0], [1])], threshold)
    assert (cut.detection_rate.value, cut.false_alarm_rate.value) == (0, 1)


def test_two_runs_are_compared_case_by_case():
    steady = difference([("a", 0.1, 0.2), ("b", 0.8, 0.91), ("c", 0.5, 0.59)])
    assert steady.summary.mean == pytest.approx(0.1) and steady.is_clear
    mixed = difference([("a", 0.9, 0.2), ("b", 0.8, 0.9), ("c", 0.5, 0.5)])
    assert mixed[1:] == (1, 1, 1) and mixed.summary.low < 0 and not mixed.is_clear


@given(st.dictionaries(st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(lambda x: x[0] < x[1]), VERDICTS))
def test_every_link_of_a_judged_case_has_its_colour_even_without_its_images(verdicts):
    nodes = [JudgedNode(file=f"<{at}>", path="/gone", verdict="right") for at in range(7)]
    links = [JudgedLink(source=f"<{a}>", target=f"<{b}>", verdict=verdict) for (a, b), verdict in verdicts.items()]
    drawing = ElementTree.fromstring(judged_svg(CaseDetail(nodes=nodes, links=links)))
    strokes = [one.get("stroke") for tag in ("line", "path") for one in drawing.iterfind(f".//{{*}}{tag}")]
    assert sorted(strokes) == sorted(COLOURS[verdict] for verdict in verdicts.values())


def test_the_slider_starts_at_the_stated_threshold_and_not_at_a_score():
    images = scored([0.99], [0.2], flagged_from=0.95)
    assert [own_threshold(images, Variant(), rate) for rate in (0.05, 0.2)] == [0.95, 0.8]
    assert own_threshold(scored([0.4], [0.2]), Variant(), 0.05) == 0.95


def test_a_perfect_auc_on_ten_images_is_not_certain():
    assert 0.5 < auc([1] * 4, [0] * 6).low < 0.7
    assert auc([1] * 400, [0] * 600).low > 0.99


def test_a_stopped_run_does_not_replace_a_complete_one():
    facts = {"created_at": 0, "dataset": "d", "folder": "f", "mode": "oracle", "model": None, "directed": False}
    stopped, complete, alone = (
        Evaluation(id=id, method=method, cases=5, done=done, **facts)
        for id, method, done in ((3, "sift", 1), (2, "sift", 5), (1, "orb", 1))
    )
    assert latest([stopped, complete, alone]) == [complete, alone]


@pytest.mark.parametrize("links", [[(0, 1), (1, 2)], [(2, 1), (1, 0)], [(1, 0), (1, 2)]])
def test_the_drawn_graph_of_an_undirected_method_is_the_true_one(tmp_path, monkeypatch, links):
    file = write_case(tmp_path / "case") / "truth.json"
    truth = json.loads(file.read_text()) | {"links": [{"source": a, "target": b} for a, b in links]}
    file.write_text(json.dumps(truth))
    [case] = read_cases(file.parent)
    _, detail = measure(case, Method("sift"), case.files)
    drawn, draw = [], judged_drawing.graph_svg
    monkeypatch.setattr(judged_drawing, "graph_svg", lambda graph, *rest: drawn.append(graph) or draw(graph, *rest))
    judged_svg(detail, detail.has_true_directions(False))
    [graph], names = drawn, [node["file"] for node in truth["nodes"]]
    found = {(graph.nodes[link.source].file, graph.nodes[link.target].file, link.kind) for link in graph.links}
    assert graph.directed and found == {(names[a], names[b], "edit") for a, b in links}

    older = CaseDetail(nodes=detail.nodes, links=[link.model_copy(update={"turned": None}) for link in detail.links])
    assert "earliest" not in judged_svg(older, older.has_true_directions(False))
