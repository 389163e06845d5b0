"""The library code behind the pages."""

from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phototrace.evaluation.comparison import difference
from phototrace.evaluation.detection import ScoredImage, auc
from phototrace.evaluation.results import CaseDetail, JudgedLink, JudgedNode
from phototrace.evaluation.thresholds import cut_at, own_threshold, roc_curve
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
    cut = cut_at(images, own_threshold(images))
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
