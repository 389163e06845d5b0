"""An analyst's decisions and sightings, and what they did to a graph, in plain sentences."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from phototrace.provenance.decisions import Decision, overruled
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.provenance.record import TimelineEntry, timeline
from phototrace.reports.page import percent
from phototrace.text import counted

DECISION_WORDS = {
    "confirm": "Confirmed {} → {}",
    "reverse": "Reversed, to {} → {}",
    "draw": "Drew {} → {} by hand",
    "reject": "Rejected {} — {}",
    "order": "Fixed {} as earlier than {}",
}
DECIDED_WORDS = {
    "confirmed": "confirmed by an analyst",
    "reversed": "reversed by an analyst",
    "drawn": "drawn by an analyst",
    "forced": "direction forced by an analyst's decisions",
}
MOST_SENTENCES = 5


def link_name(graph: ProvenanceGraph, link: Link) -> str:
    joint = "→" if graph.directed and link.kind != "copy" else "—"
    return f"{graph.nodes[link.source].file} {joint} {graph.nodes[link.target].file}"


def decided_summary(link: Link) -> str:
    assert link.decided
    if link.homography is None:
        return f"{DECIDED_WORDS[link.decided]}; the pixels show no link"
    return (
        f"{DECIDED_WORDS[link.decided]}; the evidence alone gives {_odds(link.confidence, link.direction_confidence)}"
    )


def _odds(link: float, direction: float | None) -> str:
    return f"link {percent(link)}, direction {percent(direction or 0)}"


def decision_words(graph: ProvenanceGraph, decision: Decision) -> str:
    return DECISION_WORDS[decision.verdict].format(*(graph.nodes[end].file for end in decision.ends))


def decision_rows(graph: ProvenanceGraph) -> list[dict[str, Any]]:
    """Oldest first, and counted from 1."""
    losers = overruled(graph.decisions)
    return [
        {
            "number": at + 1,
            "words": decision_words(graph, one),
            "time": f"{one.made_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if one.made_at else "time not recorded",
            "note": one.note,
            "found": _found(graph, one),
            "clash": f"No longer holds: it clashes with decision {losers[at] + 1}." if at in losers else "",
        }
        for at, one in enumerate(graph.decisions)
    ]


def _found(graph: ProvenanceGraph, decision: Decision) -> str:
    if (found := decision.found) is None:
        return "no direct link" if decision.made_at else "not recorded"
    source, target = (graph.nodes[end].file for end in decision.ends[:: -1 if found.reversed else 1])
    return f"{source} → {target} ({_odds(found.confidence, found.direction_confidence)})"


def disagreement(graph: ProvenanceGraph, entry: TimelineEntry) -> str:
    if entry.seen_before_source is None:
        return ""
    source = graph.nodes[entry.seen_before_source].file
    return (
        f"{entry.sighting.file} was seen before {source}, which the graph puts earlier. "
        f"Either {source} is older than its first sighting, or a direction is wrong."
    )


def record_context(graph: ProvenanceGraph) -> dict[str, Any]:
    """What `case_record.html` needs."""
    entries = [(one.sighting, disagreement(graph, one)) for one in timeline(graph)]
    return {"decisions": decision_rows(graph), "timeline": entries}


def set_apart(graph: ProvenanceGraph) -> set[int]:
    """The images that have no link only because an analyst rejected one."""
    linked = {end for link in graph.links for end in link.ends}
    rejections = (one for one in graph.decisions if one.verdict == "reject" and (one.found or not one.made_at))
    return {end for one in rejections for end in one.ends} - linked


def record_sentences(graph: ProvenanceGraph) -> Iterator[str]:
    for at in sorted(set_apart(graph)):
        yield f"{graph.nodes[at].file} stands alone because an analyst rejected its link."
    if graph.decisions:
        yield f"The graph follows {counted(len(graph.decisions), 'decision')} by an analyst."
    yield from clashes(graph)[:MOST_SENTENCES]
    yield from [words for one in timeline(graph) if (words := disagreement(graph, one))][:MOST_SENTENCES]


def clashes(graph: ProvenanceGraph) -> list[str]:
    words = [decision_words(graph, one) for one in graph.decisions]
    return [
        f"Decision {loser + 1} ({words[loser]}) no longer holds: "
        f"it clashes with decision {winner + 1} ({words[winner]})."
        for loser, winner in sorted(overruled(graph.decisions).items())
    ]


def changes(before: ProvenanceGraph, after: ProvenanceGraph) -> list[str]:
    """The links that came and went, and any new clash."""

    def only_in(graph: ProvenanceGraph, other: ProvenanceGraph) -> str:
        shared = {link_name(other, link) for link in other.links}
        return "; ".join(name for link in graph.links if (name := link_name(graph, link)) not in shared)

    differences = {"Gone": only_in(before, after), "New": only_in(after, before)}
    told = [f"{word}: {links}" for word, links in differences.items() if links] or ["The links are the same."]
    return [*told, *(clash for clash in clashes(after) if clash not in clashes(before))]
