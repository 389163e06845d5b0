"""An investigation's conclusion, in plain sentences for someone who has not seen the evidence."""

from collections.abc import Iterator

import networkx as nx

from phototrace.investigation.attribution import Attribution
from phototrace.investigation.results import Investigation
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.reports.graph_words import change_of, donation_sentence, relation_sentences
from phototrace.reports.inspection_words import headlines
from phototrace.reports.page import percent
from phototrace.text import counted

MOST_TOLD = 3
RELATIONS = {
    "copy": "The same file",
    "version": "A version of the same photo",
    "part": "Shares a piece with it",
    "distant": "Related only through another match",
}
CAVEAT = (
    "Only this collection was searched, so the earliest version found may itself be an edit. "
    "Unusual content is not proof of forgery, and finding nothing does not show that an image is authentic."
)


def conclusion(case: Investigation) -> list[str]:
    return [
        *_provenance(case),
        *(headlines(case.inspection) if case.inspection else ()),
        *_common_sense(case),
        *_gaps(case),
    ]


def attribution_sentence(one: Attribution) -> str:
    what = f"“{one.finding.caption}”"
    made = f"edit from {one.before} to {one.file}" if one.before else f"edit that made {one.file}"
    how = f", which pasted in a piece of {one.donor}," if one.donor else ""
    if one.located:
        sentence = f"The {made}{how} brought in unusual content: {what} first appears there, in the changed region."
    else:
        sentence = (
            f"The {made}{how} probably brought in unusual content: {what} first appears there, "
            "but describes more of the picture than the changed region."
        )
    return sentence + " The direction of that edit is uncertain." * one.uncertain


def _provenance(case: Investigation) -> Iterator[str]:
    name, graph = case.suspect.name, case.graph
    if graph is None:
        found = "No other readable version or donor" if case.unavailable else "No other version or donor"
        searched = counted(case.search.images_searched, "image")
        yield f"{found} of {name} was found among {searched}. Its origin is unknown."
        return
    if case.pastes:
        likely = "probably " * (not any(link.sure for link in case.pastes))
        itself = any(link.target == case.suspect_node for link in case.pastes)
        yield f"{name} {f'is {likely}' if itself else f'was {likely}made from '}a composite of more than one photo."
    yield _place_in_family(graph, case.suspect_node, case.history, name)
    if (twin := graph.nodes[case.suspect_node].file) != name:
        yield f"{name} has the same pixels as {twin}, which stands for it below."
    yield from _changes(graph, case.suspect_node)
    yield from relation_sentences(graph)[:MOST_TOLD]
    yield from graph.left_out


def _place_in_family(graph: ProvenanceGraph, suspect: int, steps: list[Link], name: str) -> str:
    family = next(family for family in graph.families if suspect in family.members)
    copies = {link.target for link in graph.links if link.kind == "copy"}
    versions = len(set(family.members) - copies)
    if versions == 1 or family.earliest is None:
        others = " apart from identical copies" * (len(family.members) > 1)
        return f"No other version of {name} was found{others}."
    place = f"{'the' if family.earliest_is_sure else 'the best guess for the'} earliest of {versions} versions found"
    if not steps:
        return f"{name} is {place}."
    weakest = min(steps, key=lambda link: (not link.uncertain, link.direction_confidence or 0))
    verb = "may have been" if weakest.uncertain else "was"
    count = counted(len(steps), "step")
    route = "" if all(link.sure_to_exist for link in steps) else "probably "
    doubt = f" The least sure direction on the way has {percent(weakest.direction_confidence or 0)}."
    first = graph.nodes[family.earliest].file
    return f"{name} {verb} edited from {first}, {place}, {route}in {count}." + doubt * weakest.uncertain


def _changes(graph: ProvenanceGraph, suspect: int) -> Iterator[str]:
    own = nx.ancestors(graph.to_networkx(), suspect) | {suspect}
    later = nx.descendants(graph.to_networkx(donors=False), suspect) | {suspect}
    donations = [link for link in graph.links if link.kind == "donor"]
    near = [link for link in donations if link.target in own or link.source in later]
    near.sort(key=lambda link: link.target not in own)
    yield from (donation_sentence(graph, link) for link in near[:MOST_TOLD])
    unexplained = own - {link.target for link in donations}
    for link in [link for link in graph.links if link.region and link.target in unexplained][:MOST_TOLD]:
        before, after = (graph.nodes[end].file for end in link.ends)
        if link.uncertain:
            yield f"{before} and {after} differ in part, but which of the two was changed is uncertain."
        else:
            yield f"{change_of(link)} in {after}."
    if untold := len(donations) - len(near[:MOST_TOLD]):
        yield f"The graph shows {counted(untold, 'more shared piece' if near else 'shared piece')} among the matches."


def _common_sense(case: Investigation) -> Iterator[str]:
    told = {(one.file, one.donor): one for one in reversed(case.attributions)}
    yield from map(attribution_sentence, [one for one in case.attributions if one in told.values()][:MOST_TOLD])
    own = next((check for check in case.checks if check.sha256 == case.search.sha256), None)
    traced = any(one.inherited_by_suspect for one in case.attributions)
    if own and own.flagged and not traced:
        what = f": “{own.findings[0].caption}”" if own.findings else ""
        yield f"The content of {case.suspect.name} is unusual{what}. It could not be traced to an edit."
    elif own and not own.flagged:
        yield (
            f"The common-sense check found nothing unusual in {case.suspect.name} itself. "
            "It judges what a picture shows, not whether it was edited."
        )
    if case.not_checked:
        yield case.not_checked


def _gaps(case: Investigation) -> Iterator[str]:
    if folded := sum(len(match.near_copies) for match in case.search.matches):
        yield f"The search also found {folded:,} near-copies of its matches, which are not in the graph or its counts."
    if case.unavailable:
        yield f"The search also matched {counted(len(case.unavailable), 'file')} that could no longer be read."
    if case.search.more:
        yield f"The search stopped at {len(case.search.matches)} matches, and there may be more."
