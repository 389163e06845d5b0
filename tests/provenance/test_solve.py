import itertools
import math

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phototrace.images import Box
from phototrace.provenance.decisions import Decision, overruled
from phototrace.provenance.evidence import Candidate, Evidence
from phototrace.provenance.links import Link, Related
from phototrace.provenance.solving.solve import solve
from phototrace.provenance.solving.trees import link_probabilities

IDENTITY = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
PIECE = Box(x=10, y=10, width=40, height=40)
SCORES, ODDS, IMAGES = st.floats(-11, 11), st.floats(0, 1), st.integers(0, 5)


def candidate(source, target, score=0.0, same=1.0, donated=0.0, donor=0.0, changed=None):
    ends = {"source": source, "target": target, "homography": IDENTITY}
    return Candidate(
        as_edit=Link(**ends, confidence=same, region=changed, source_region=changed),
        as_donor=Link(**ends, confidence=donor, kind="donor", region=PIECE),
        same_photo=same,
        parent_score=score,
        donated=donated,
        donor=donor,
    )


def evidence_of(*candidates):
    given_ends = {one.as_edit.ends for one in candidates}
    backs = [
        candidate(*one.as_edit.ends[::-1], -5, one.same_photo)
        for one in candidates
        if one.as_edit.ends[::-1] not in given_ends
    ]
    return Evidence(candidates=(*candidates, *backs), root_scores=dict.fromkeys(itertools.chain(*given_ends), 0.0))


@st.composite
def any_evidence(draw):
    candidates = []
    for a, b in draw(st.sets(st.sampled_from(list(itertools.combinations(range(6), 2))), min_size=1)):
        same = draw(ODDS)
        candidates += [candidate(*ends, draw(SCORES), same, draw(ODDS), draw(ODDS)) for ends in ((a, b), (b, a))]
    return Evidence(candidates=tuple(candidates), root_scores={image: draw(SCORES) for image in range(6)})


DECISIONS = st.lists(
    st.builds(Decision, source=IMAGES, target=IMAGES, kind=st.sampled_from(["edit", "donor"])).filter(
        lambda one: one.source != one.target
    ),
    max_size=6,
)


@given(st.lists(SCORES, min_size=16, max_size=16))
def test_link_probabilities_equal_a_count_over_every_tree(values):
    scores = {(a, b): values[4 * a + b] for a, b in itertools.permutations(range(4), 2)}
    roots = {image: values[5 * image] for image in range(4)}
    totals, whole = dict.fromkeys(scores, 0.0), 0.0
    for parents in itertools.product(range(4), repeat=4):
        links = [(parent, child) for child, parent in enumerate(parents) if parent != child]
        if len(links) == 3 and nx.is_directed_acyclic_graph(nx.DiGraph(links)):
            weight = math.exp(sum(values[4 * parent + child] for child, parent in enumerate(parents)))
            whole += weight
            totals.update({link: totals[link] + weight for link in links})
    assert link_probabilities(scores, roots) == pytest.approx({k: v / whole for k, v in totals.items()}, abs=1e-4)


@given(any_evidence(), DECISIONS)
def test_any_evidence_and_decisions_give_an_acyclic_graph_with_one_host_an_image(evidence, decisions):
    links = solve(evidence, decisions)
    assert nx.is_directed_acyclic_graph(nx.DiGraph([link.ends for link in links]))
    hosted = [link.target for link in links if link.kind == "edit"]
    assert len(hosted) == len(set(hosted))
    assert all(0 <= link.confidence <= 1 and 0 <= link.direction_confidence <= 1 for link in links)


@given(any_evidence(), DECISIONS, st.data())
def test_the_latest_decision_holds(evidence, earlier, data):
    source, target = data.draw(st.sampled_from(evidence.candidates)).as_edit.ends

    def after(verdict):
        return {
            link.ends: link
            for link in solve(evidence, [*earlier, Decision(source=source, target=target, verdict=verdict)])
        }

    assert not after("reject").keys() & {(source, target), (target, source)}
    assert after("confirm")[source, target].confirmed


def test_rejecting_a_link_brings_in_the_next_best():
    evidence = evidence_of(candidate(0, 1, 8), candidate(1, 2, 8), candidate(0, 2, 4))
    assert [link.ends for link in solve(evidence)] == [(0, 1), (1, 2)]
    assert [link.ends for link in solve(evidence, [Decision(source=1, target=2, verdict="reject")])] == [(0, 1), (0, 2)]


def test_equal_evidence_both_ways_is_uncertain():
    (link,) = solve(evidence_of(candidate(0, 1, 3), candidate(1, 0, 3)))
    assert (link.direction_confidence, link.uncertain) == (0.5, True)


def test_a_piece_is_credited_once_where_it_first_appears():
    history = candidate(0, 1, 8, changed=PIECE), candidate(1, 2, 8), candidate(3, 4, 8)
    offers = [candidate(source, 2, same=0, donated=0.9, donor=odds) for source, odds in ((3, 0.6), (4, 0.1))]
    offers.append(candidate(3, 1, same=0, donated=0.9, donor=0.55))
    assert [link.ends for link in solve(evidence_of(*history, *offers)) if link.kind == "donor"] == [(3, 1)]


@given(any_evidence(), DECISIONS)
def test_every_decision_holds_or_is_said_to_be_overruled(evidence, decisions):
    links, losers = {link.ends: link for link in solve(evidence, decisions)}, overruled(decisions)
    assert all(loser < winner for loser, winner in losers.items())
    for one in (one for at, one in enumerate(decisions) if at not in losers):
        if one.links:
            assert (links[one.ends].confirmed, links[one.ends].kind) == (True, one.kind)
        elif one.verdict == "reject":
            assert not links.keys() & {one.ends, one.ends[::-1]}
        else:
            assert nx.is_directed_acyclic_graph(nx.DiGraph([*links, one.ends]))


def test_a_direction_that_decisions_force_is_not_shown_as_the_evidences_own():
    evidence = evidence_of(candidate(0, 1, 8), candidate(1, 2, 8, changed=PIECE))
    decisions = [Decision(source=0, target=1, verdict="confirm"), Decision(source=2, target=1, verdict="reverse")]
    links = {link.ends: link for link in solve(evidence, decisions)}
    assert overruled(decisions) == {0: 1}
    assert {ends: link.decided for ends, link in links.items()} == {(1, 0): "forced", (2, 1): "reversed"}
    assert all(link.direction_confidence < 0.01 for link in links.values())
    assert links[2, 1].region == PIECE


def test_an_unlikely_pair_stands_in_to_keep_a_family_whole():
    evidence = evidence_of(candidate(0, 1, 11), candidate(1, 2, 11), candidate(2, 3, 11), candidate(0, 3, -11))
    decisions = [Decision(source=0, target=1, verdict="confirm"), Decision(source=3, target=2, verdict="reverse")]
    assert nx.is_arborescence(graph := nx.DiGraph([link.ends for link in solve(evidence, decisions)]))
    assert len(graph) == 4


def test_pictures_that_are_likelier_unrelated_or_only_related_are_not_linked():
    evidence = evidence_of(candidate(0, 1, -3), candidate(1, 2, -3), candidate(0, 2, 9, same=0.01))
    assert all({*link.ends} != {0, 2} for link in solve(evidence))
    scene = Related(nodes=(0, 1), relation="same scene", confidence=0.9)
    evidence = evidence_of(candidate(0, 1, 8)).model_copy(update={"related": (scene,)})
    assert solve(evidence) == []
    assert [link.decided for link in solve(evidence, [Decision(source=0, target=1, verdict="draw")])] == ["drawn"]


def test_a_version_that_only_inherited_a_piece_does_not_take_its_link():
    history = candidate(0, 1, 8, changed=PIECE), candidate(1, 2, 8)
    offers = [candidate(3, target, same=0, donated=0.98, donor=odds) for target, odds in ((1, 0.95), (2, 0.96))]
    assert [link.ends for link in solve(evidence_of(*history, *offers)) if link.kind == "donor"] == [(3, 1)]


@given(any_evidence())
def test_less_than_even_odds_are_no_link(evidence):
    assert all(link.confidence >= 0.5 for link in solve(evidence))
