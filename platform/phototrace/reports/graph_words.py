"""What a graph says, in plain sentences."""

from collections.abc import Iterator

from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.graph import Family, Link, ProvenanceGraph
from phototrace.reports.page import percent

MOST_NAMED = 5
CAVEAT = (
    "The earliest image is only the earliest of those supplied, and it may itself be an edit. "
    "An image with no link is not thereby authentic."
)


def conclusion(graph: ProvenanceGraph) -> list[str]:
    families = [family for family in graph.families if len(family.members) > 1]
    linked = {end for link in graph.links for end in link.ends}
    alone = [node.file for at, node in enumerate(graph.nodes) if at not in linked]
    sentences = [_family(graph, family) for family in families[:MOST_NAMED]]
    if len(families) > MOST_NAMED:
        sentences.append(f"Further families, in the graph: {len(families) - MOST_NAMED}.")
    sentences += _pastes(graph)
    if alone:
        sentences.append(f"No link was found for {_listed(alone)}.")
    if clashing := [graph.nodes[at].file for at in find_contradictions(graph)]:
        sentences.append(f"Metadata contradicts the graph in {_listed(clashing)}.")
    if not graph.directed:
        sentences.append(
            f"The {graph.method} method joins images by likeness, related or not, and cannot tell which came first."
        )
    return sentences


def link_summary(link: Link) -> str:
    if link.kind == "copy":
        return "the same pixels; which file came first is unknown"
    if link.direction_confidence is None:
        return f"similarity {link.confidence:.2f}"
    if link.confirmed:
        return "confirmed by an analyst"
    doubt = ", uncertain" if link.uncertain else ""
    return f"link {percent(link.confidence)}, direction {percent(link.direction_confidence)}{doubt}"


def _family(graph: ProvenanceGraph, family: Family) -> str:
    if family.earliest is None:
        return f"{len(family.members)} images are joined in one tree."
    first = graph.nodes[family.earliest].file
    steps = [link for link in graph.links if link.source == family.earliest and link.kind == "edit"]
    if not steps:
        return f"{len(family.members)} files are copies of one picture, {first} among them."
    if any(link.uncertain for link in steps):
        verdict = f"Which came first is uncertain; the best guess is {first}."
    else:
        verdict = f"The earliest is {first}."
    return f"{len(family.members)} images are versions of one photo. {verdict}"


def _pastes(graph: ProvenanceGraph) -> Iterator[str]:
    donations = [link for link in graph.links if link.kind == "donor"]
    for link in donations[:MOST_NAMED]:
        donor, receiver = (graph.nodes[end].file for end in link.ends)
        yield f"{receiver} holds a piece pasted from {donor} ({link_summary(link)})."
    if len(donations) > MOST_NAMED:
        yield f"There are {len(donations) - MOST_NAMED} more pasted pieces."
    explained = {link.target for link in donations}
    altered = [link for link in graph.links if link.kind == "edit" and link.region and link.target not in explained]
    if names := [graph.nodes[link.target].file for link in altered]:
        yield f"Part of the picture was changed in {_listed(names)}."


def _listed(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
