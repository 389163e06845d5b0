"""A stored graph, revised: under an analyst's decisions, and as images come and go."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from phototrace.errors import InputError
from phototrace.provenance.claimed import ClaimedLink
from phototrace.provenance.decisions import Decision, FoundLink
from phototrace.provenance.evidence import Evidence
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.provenance.solving.constraints import with_kind
from phototrace.provenance.solving.solve import solve

GONE = -1


def recorded(graph: ProvenanceGraph, decision: Decision) -> Decision:
    """With its time, what the evidence alone had found, and the verdict that says what it changes in the graph."""
    if graph.evidence is None:
        raise InputError("links can be decided only where the auto method compared different pictures")
    if not all(0 <= end < len(graph.nodes) for end in decision.ends):
        raise InputError(f"the case has only images 0 to {len(graph.nodes) - 1}")
    twins = originals(graph)
    ends = twins[decision.source], twins[decision.target]
    names = " and ".join(graph.nodes[end].file for end in decision.ends)
    if ends[0] == ends[1]:
        raise InputError(f"there is no link to decide between {names}: they are the same picture")
    shown, found = (
        next((x for x in links if {*x.ends} == {*ends}), None) for links in (graph.links, solve(graph.evidence))
    )
    facts: dict[str, object] = {"made_at": datetime.now(UTC)}
    if found:
        odds = found.model_dump(include={"confidence", "direction_confidence"})
        facts["found"] = FoundLink(reversed=found.ends != ends, **odds)
    if decision.links:
        link = shown or found
        verdict = "draw" if link is None else "confirm" if link.ends == ends else "reverse"
        facts |= {"verdict": verdict, "kind": decision.kind or (link and link.kind)}
    return with_kind(graph.evidence, decision.model_copy(update=facts))


def originals(graph: ProvenanceGraph) -> list[int]:
    """For each image, itself, or the one that it is a copy of and that carries its evidence."""
    twins = {link.target: link.source for link in graph.links if link.kind == "copy"}
    return [twins.get(at, at) for at in range(len(graph.nodes))]


def with_decisions(graph: ProvenanceGraph, decisions: Sequence[Decision]) -> ProvenanceGraph:
    """`decisions` is every one made so far, oldest first."""
    links = list(graph.links)
    if graph.evidence:
        solved = solve(graph.evidence, _moved(decisions, originals(graph)))
        links = [*solved, *(link for link in links if link.kind == "copy")]
    in_order = tuple(sorted(links, key=lambda link: link.ends))
    return graph.model_copy(update={"links": in_order, "decisions": tuple(decisions)})


def with_record_of(old: ProvenanceGraph, new: ProvenanceGraph) -> ProvenanceGraph:
    """`new` has every image of `old` under the same name, and takes over what the analyst said of them."""
    position = {node.file: at for at, node in enumerate(new.nodes)}
    decisions = _moved(old.decisions, [position[node.file] for node in old.nodes])
    return with_decisions(new.model_copy(update={"sightings": old.sightings}), decisions)


def without_images(graph: ProvenanceGraph, gone: Collection[int]) -> ProvenanceGraph:
    """Nothing of them is left, unless the same pixels stay in another file, which then takes their place."""
    kept = [at for at in range(len(graph.nodes)) if at not in gone]
    position = {old: new for new, old in enumerate(kept)}
    for copy, original in enumerate(originals(graph)):
        if copy not in gone:
            position.setdefault(original, position[copy])
    positions = [position.get(at, GONE) for at in range(len(graph.nodes))]
    links = (link.renumbered(positions) for link in graph.links)
    names = {graph.nodes[at].file for at in kept}
    rest = {
        "nodes": tuple(graph.nodes[at] for at in kept),
        "links": tuple(link for link in links if GONE not in link.ends and link.source != link.target),
        "claimed": tuple(_moved(graph.claimed, positions)),
        "evidence": graph.evidence and _without_gone(graph.evidence.renumbered(positions)),
        "sightings": tuple(one for one in graph.sightings if one.file in names),
    }
    return with_decisions(graph.model_copy(update=rest).with_files(()), _moved(graph.decisions, positions))


def _without_gone(evidence: Evidence) -> Evidence:
    rest = {
        "candidates": tuple(one for one in evidence.candidates if GONE not in one.as_edit.ends),
        "root_scores": {at: score for at, score in evidence.root_scores.items() if at != GONE},
        "related": tuple(one for one in evidence.related if GONE not in one.nodes),
    }
    return evidence.model_copy(update=rest)


def _moved[Pair: (Decision, ClaimedLink)](pairs: Sequence[Pair], to: Sequence[int]) -> list[Pair]:
    moved = (one.model_copy(update={"source": to[one.source], "target": to[one.target]}) for one in pairs)
    return [one for one in moved if GONE not in (one.source, one.target) and one.source != one.target]
