import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from phototrace.evaluation.graph_overlap import NamedGraph, overlap
from phototrace.evaluation.summary import summarise

names = st.sampled_from("abcdef")
graphs = st.builds(NamedGraph.from_links, st.sets(st.tuples(names, names), max_size=10), st.sets(names))


def graph(links, nodes=""):
    return NamedGraph.from_links(map(tuple, links.split()), nodes)


def test_a_worked_example():
    found, true = graph("ab cb ce"), graph("ab bc cd")
    undirected, directed = overlap(found, true), overlap(found, true, directed=True)
    assert (undirected.vo, undirected.eo, undirected.veo) == pytest.approx((3 / 4, 2 / 3, 5 / 7))
    assert (directed.vo, directed.eo, directed.veo) == pytest.approx((3 / 4, 1 / 3, 4 / 7))
    assert undirected.links.right == {("a", "b"), ("b", "c")}
    assert (undirected.links.missed, undirected.links.false) == ({("c", "d")}, {("c", "e")})


def test_giving_both_directions_costs_a_false_link():
    assert overlap(graph("ab ba"), graph("ab")).links.false == {("b", "a")}


def test_an_empty_graph_scores_zero():
    for true in (graph("ab"), NamedGraph()):
        result = overlap(NamedGraph(), true)
        assert (result.vo, result.eo, result.veo) == (0, 0, 0)


@given(graphs, graphs, st.booleans())
def test_every_link_is_counted_once_and_the_scores_are_symmetric(found, true, directed):
    result, swapped = overlap(found, true, directed), overlap(true, found, directed)
    assert len(result.links.right) + len(result.links.false) == len(found.links)
    assert result.links.right | result.links.missed == true.links
    assert (result.vo, result.eo, result.veo) == (swapped.vo, swapped.eo, swapped.veo)
    assert min(result.vo, result.eo) <= result.veo <= max(result.vo, result.eo) <= 1


@given(graphs, graphs)
def test_undirected_scores_ignore_direction_and_are_never_lower(found, true):
    backwards = NamedGraph.from_links([link[::-1] for link in found.links], found.nodes)
    assert overlap(backwards, true).eo == overlap(found, true).eo >= overlap(found, true, directed=True).eo


def test_the_interval_is_students():
    values = [0.5, 0.6, 0.55, 0.7, 0.4]
    summary = summarise(values)
    assert (summary.low, summary.high) == pytest.approx(stats.t.interval(0.95, 4, 0.55, stats.sem(values)))
    assert str(summary) == "0.550 ± 0.112"
    assert summarise([0.9]).low is None


@given(st.lists(st.floats(0, 1), min_size=2, max_size=20))
def test_the_interval_holds_the_mean_and_stays_in_bounds(values):
    summary = summarise(values)
    assert 0 <= summary.low <= summary.mean <= summary.high <= 1
