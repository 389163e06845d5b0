"""A graph solved again under an analyst's decisions."""

from collections.abc import Sequence

from phototrace.errors import InputError
from phototrace.provenance.evidence import Decision
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.provenance.solve import solve


def check_decision(graph: ProvenanceGraph, decision: Decision) -> None:
    if graph.evidence is None:
        raise InputError("links can be decided only where the auto method compared different pictures")
    possible = [*(one.as_edit for one in graph.evidence.candidates), *(x for x in graph.links if x.kind != "copy")]
    if (decision.source, decision.target) not in {link.ends for link in possible}:
        raise InputError(
            f"there is no link to decide from image {decision.source} to image {decision.target}: "
            "they are exact copies, or they were never aligned"
        )


def with_decisions(graph: ProvenanceGraph, decisions: Sequence[Decision]) -> ProvenanceGraph:
    """`decisions` is every one made so far, oldest first."""
    assert graph.evidence
    links = [*solve(graph.evidence, decisions), *(link for link in graph.links if link.kind == "copy")]
    return graph.model_copy(update={"links": tuple(sorted(links, key=lambda link: link.ends))})
