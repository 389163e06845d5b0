"""An investigation's conclusion, in plain sentences for someone who has not seen the evidence."""

from collections.abc import Iterator

import networkx as nx

from phototrace.investigation.attribution import Attribution
from phototrace.investigation.results import Investigation
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.reports.inspection_words import headlines
from phototrace.reports.page import percent
from phototrace.text import counted

MOST_TOLD = 3
SURE = 0.9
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
        likely = "probably " * all(link.uncertain or link.confidence < SURE for link in case.pastes)
        itself = any(link.target == case.suspect_node for link in case.pastes)
        yield f"{name} {f'is {likely}' if itself else f'was {likely}made from '}a composite of more than one photo."
    yield _place_in_family(graph, case.suspect_node, case.history, name)
    yield from _changes(graph, case.suspect_node, name)


def _place_in_family(graph: ProvenanceGraph, suspect: int, steps: list[Link], name: str) -> str:
    family = next(family for family in graph.families if suspect in family.members)
    copies = {link.target for link in graph.links if link.kind == "copy"}
    versions = len(set(family.members) - copies)
    if versions == 1 or family.earliest is None:
        others = " apart from identical copies" * (len(family.members) > 1)
        return f"No other version of {name} was found{others}."
    if not steps:
        doubt = any(link.uncertain for link in graph.links if link.source == suspect and link.kind == "edit")
        return f"{name} {'may be' if doubt else 'is'} the earliest of {versions} versions found."
    kinds = ", ".join(dict.fromkeys(edit.kind for link in steps for edit in link.edits))
    return (
        f"{name} was edited from {graph.nodes[family.earliest].file}, the earliest of {versions} versions found, "
        f"in {counted(len(steps), 'step')}{f' ({kinds})' * bool(kinds)}."
    ) + " The order of the versions is partly uncertain." * any(link.uncertain for link in steps)


def _changes(graph: ProvenanceGraph, suspect: int, name: str) -> Iterator[str]:
    own = nx.ancestors(graph.to_networkx(), suspect) | {suspect}
    later = nx.descendants(graph.to_networkx(donors=False), suspect) | {suspect}
    pastes = [link for link in graph.links if link.kind == "donor"]
    told = sorted(pastes, key=lambda link: (link.target not in own, link.source not in later))[:MOST_TOLD]
    for link in told:
        donor, receiver = (name if end == suspect else graph.nodes[end].file for end in link.ends)
        which = f", from which {name} was made" if link.target in own - {suspect} else ""
        aside = "Elsewhere, a" if link.target not in own and link.source not in later else "A"
        doubt = " Which of the two took it from the other is uncertain." * link.uncertain
        sureness = f"confidence {percent(link.confidence)}"
        yield f"{aside} piece of {donor} was pasted into {receiver}{which} ({sureness}).{doubt}"
    if len(pastes) > len(told):
        yield f"The graph shows {counted(len(pastes) - len(told), 'more pasted piece')}."
    explained = {link.target for link in pastes}
    for link in [link for link in graph.links if link.region and link.target in own - explained][:MOST_TOLD]:
        changed = name if link.target == suspect else f"the earlier {graph.nodes[link.target].file}"
        yield f"Part of the picture was changed in {changed}; no other photo was found as its source."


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
    if case.unavailable:
        yield f"The search also matched {counted(len(case.unavailable), 'file')} that could no longer be read."
    if case.search.more:
        yield f"The search stopped at {len(case.search.matches)} matches, and there may be more."
