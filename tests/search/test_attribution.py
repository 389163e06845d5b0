import pytest

from phototrace.commonsense.results import Check, CheckOptions, Finding
from phototrace.images import Box
from phototrace.investigation.attribution import attribute, worth_checking
from phototrace.provenance.graph import Link, Node, ProvenanceGraph

PASTE, ELSEWHERE, WHOLE = (Box.from_corners(*box) for box in ((10, 10, 40, 40), (60, 60, 90, 90), (0, 0, 100, 100)))
HOST, DONOR, FORGED, SUSPECT, BYSTANDER = range(5)
SAME = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


def link(source, target, **facts):
    return Link(source=source, target=target, confidence=1, direction_confidence=0.99, homography=SAME, **facts)


GRAPH = ProvenanceGraph(
    method="auto",
    nodes=[
        Node(file=name, sha256=name, width=100, height=100, format="PNG")
        for name in ("host", "donor", "forged", "suspect", "bystander")
    ],
    links=[
        link(HOST, FORGED, region=PASTE),
        link(DONOR, FORGED, region=PASTE, kind="donor"),
        link(FORGED, SUSPECT),
        link(HOST, BYSTANDER),
    ],
)


def check(statement=None, box=PASTE):
    facts = {"reason": "unusual", "explanation": "", "outline": "", "score": 1}
    findings = [Finding(box=box, caption=statement, statement=statement, **facts)] if statement else []
    return Check(file="", regions=[], score=1, flagged=True, findings=findings, options=CheckOptions(), rules_version=1)


def test_only_the_suspect_and_the_ends_of_local_changes_are_captioned():
    assert worth_checking(GRAPH, SUSPECT) == [SUSPECT, FORGED, HOST]


@pytest.mark.parametrize(("box", "located"), [(PASTE, True), (WHOLE, False)])
def test_a_finding_goes_to_the_edit_where_it_first_appears(box, located):
    odd = check("shark in street", box)
    [traced] = attribute(GRAPH, {HOST: check(), FORGED: odd, SUSPECT: odd}, SUSPECT)
    assert (traced.before, traced.donor, traced.file, traced.located) == ("host", "donor", "forged", located)


@pytest.mark.parametrize(
    "checks",
    [
        {HOST: check(), FORGED: check("shark in street", ELSEWHERE)},
        {HOST: check("shark on street", WHOLE), FORGED: check("shark in street")},
        {HOST: check("whale on road"), FORGED: check("shark in street")},
        {FORGED: check("shark in street")},
    ],
    ids=["outside the change", "said before", "there before in other words", "the version before was not checked"],
)
def test_no_edit_is_blamed_without_grounds(checks):
    assert attribute(GRAPH, checks, SUSPECT) == []
