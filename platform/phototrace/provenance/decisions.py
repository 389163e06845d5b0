"""A graph solved again under an analyst's decisions."""

from collections.abc import Sequence

from phototrace.errors import InputError
from phototrace.provenance.auto.solve import solve
from phototrace.provenance.evidence import Decision
from phototrace.provenance.graph import ProvenanceGraph


def with_decisions(graph: ProvenanceGraph, decisions: Sequence[Decision]) -> ProvenanceGraph:
    """`decisions` is every one made so far, oldest first."""
    if graph.evidence is None:
        raise InputError("links can be decided only where the auto method compared different pictures")
    compared = {one.as_edit.ends for one in graph.evidence.candidates}
    for one in decisions:
        if (one.source, one.target) not in compared:
            raise InputError(
                f"there is no link to decide between images {one.source} and {one.target}: "
                "they are exact copies, or no shared content was found"
            )
    links = [*solve(graph.evidence, decisions), *(link for link in graph.links if link.kind == "copy")]
    return graph.model_copy(update={"links": tuple(sorted(links, key=lambda link: link.ends))})
