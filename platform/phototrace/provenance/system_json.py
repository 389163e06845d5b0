"""A graph as NIST's system JSON."""

from typing import Any

from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.graph import Link, ProvenanceGraph


def to_system_json(graph: ProvenanceGraph) -> dict[str, Any]:
    contradictions = find_contradictions(graph)
    strongest = [0.0] * len(graph.nodes)
    for link in graph.links:
        for end in link.ends:
            strongest[end] = max(strongest[end], link.confidence)
    nodes = [
        {"id": str(at), **node.model_dump(mode="json")}
        | {"nodeConfidenceScore": strongest[at], "contradictions": contradictions.get(at, [])}
        for at, node in enumerate(graph.nodes)
    ]
    return {
        "directed": graph.directed,
        "method": graph.method,
        "model": graph.model,
        "nodes": nodes,
        "links": [_link(link, graph.directed) for link in graph.links],
        "families": [family.model_dump(mode="json") for family in graph.families],
        "skipped": [one.model_dump() for one in graph.skipped],
    }


def _link(link: Link, directed: bool) -> dict[str, Any]:
    fields = link.model_dump(mode="json")
    entry = {name: fields[name] for name in ("source", "target", "kind")}
    entry["relationshipConfidenceScore"] = link.confidence
    if not directed:
        return entry
    return entry | {
        "directionConfidence": link.direction_confidence,
        "directionUncertain": link.uncertain,
        "edits": [str(edit) for edit in link.edits],
        "region": fields["region"],
        "sourceRegion": fields["source_region"],
        "homography": fields["homography"],
        "confirmed": link.confirmed,
    }
