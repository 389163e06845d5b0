"""An analyst's decisions, and what they did to a graph, in plain sentences."""

from phototrace.provenance.evidence import Decision
from phototrace.provenance.graph import Link, ProvenanceGraph


def link_name(graph: ProvenanceGraph, link: Link) -> str:
    joint = "→" if graph.directed and link.kind != "copy" else "—"
    return f"{graph.nodes[link.source].file} {joint} {graph.nodes[link.target].file}"


def decision_words(graph: ProvenanceGraph, decision: Decision) -> str:
    source, target = graph.nodes[decision.source].file, graph.nodes[decision.target].file
    return f"Confirmed {source} → {target}" if decision.verdict == "confirm" else f"Rejected {source} — {target}"


def changes(before: ProvenanceGraph, after: ProvenanceGraph) -> list[str]:
    def only_in(graph: ProvenanceGraph, other: ProvenanceGraph) -> str:
        shared = {link.ends for link in other.links}
        return "; ".join(link_name(graph, link) for link in graph.links if link.ends not in shared)

    differences = {"Gone": only_in(before, after), "New": only_in(after, before)}
    return [f"{word}: {links}" for word, links in differences.items() if links] or ["The links are the same."]
