"""What a graph says, in plain sentences. None is surer than the weakest link that it rests on."""

from collections import defaultdict
from collections.abc import Iterator

import networkx as nx

from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.graph import Family, Link, ProvenanceGraph
from phototrace.provenance.links import SURE
from phototrace.reports.decision_words import decided_summary, record_sentences, set_apart
from phototrace.reports.page import percent

MOST_NAMED = 5
CAVEAT = (
    "The earliest image is only the earliest of those supplied, and it may itself be an edit. "
    "An image with no link is not thereby authentic."
)
CHANGED = "Part of the picture was changed"
CHANGES = {
    "removed": "Something was painted out",
    "added": "Something was added",
    "replaced": "Something was replaced",
    "cloned": "Part of the picture was cloned",
    "changed": CHANGED,
    "text": "Text was added",
}
EVEN_ODDS = 0.6
RELATIONS = {
    "same scene": "{names} {are} separate shots of one scene, and no sign was found that one was made from another",
    "common source": "{names} {share} a source: none could be shown to come from another, "
    "so an earlier version {is_} missing",
}


def conclusion(graph: ProvenanceGraph) -> list[str]:
    families = [family for family in graph.families if len(family.members) > 1]
    placed = {end for link in graph.links for end in link.ends} | {at for one in graph.related for at in one.nodes}
    placed |= set_apart(graph)
    alone = [node.file for at, node in enumerate(graph.nodes) if at not in placed]
    frames = [link for link in graph.links if link.kind == "edit" and _amount(link, "frame")]
    sentences = [
        *_first([_family(graph, family) for family in families], "families"),
        *_first([_frame(graph, link) for link in frames], "framed photos"),
        *_first([donation_sentence(graph, link) for link in graph.links if link.kind == "donor"], "shared pieces"),
        *_changes(graph),
        *_first(relation_sentences(graph), "related groups"),
    ]
    if alone:
        sentences.append(f"No link was found for {_listed(alone)}.")
    if clashing := [graph.nodes[at].file for at in find_contradictions(graph)]:
        sentences.append(f"The metadata of {_listed(clashing)} and the graph disagree.")
    if not graph.directed:
        sentences.append(
            f"The {graph.method} method joins images by likeness, related or not, and cannot tell which came first."
        )
    return [*sentences, *graph.left_out, *record_sentences(graph)]


def link_summary(link: Link) -> str:
    if link.decided:
        return decided_summary(link)
    if link.kind == "copy":
        return "the same pixels; which file came first is unknown"
    if link.direction_confidence is None:
        return f"similarity {link.confidence:.2f}"
    doubt = "" if link.sure else ", uncertain"
    return f"link {percent(link.confidence)}, direction {percent(link.direction_confidence)}{doubt}"


def donation_sentence(graph: ProvenanceGraph, link: Link) -> str:
    """For a pasted piece, a photo in a collage, or a still from a clip."""
    source, target = (graph.nodes[end].file for end in link.ends)
    hedge, summary = "" if link.sure else "probably ", link_summary(link)
    if link.uncertain:
        return f"{source} and {target} share part of a picture; which had it first is uncertain ({summary})."
    if still := _amount(link, "still"):
        if link.seconds[0] is None:
            return f"{source} is {hedge}{still.replace('the clip', target)} ({summary})."
        return f"{target} is {hedge}a still from {source}: {still} ({summary})."
    if (panel := _amount(link, "panel")) and panel.startswith("cut"):
        return f"{target} was {hedge}{panel} in {source} ({summary})."
    if panel:
        return f"{target} is a collage that {hedge}uses {source}: {panel} ({summary})."
    return f"{target} {hedge}holds a piece pasted from {source} ({summary})."


def change_of(link: Link) -> str:
    """The start of a sentence, by what the link's regions have been named."""
    return next((words for change, words in CHANGES.items() if change in {x.change for x in link.regions}), CHANGED)


def relation_sentences(graph: ProvenanceGraph) -> list[str]:
    sentences = []
    for relation, words in RELATIONS.items():
        ties = nx.Graph([(*x.nodes, {"weight": x.confidence}) for x in graph.related if x.relation == relation])
        for group in sorted(map(sorted, nx.connected_components(ties))):
            weakest = min(x for *_, x in nx.maximum_spanning_tree(ties.subgraph(group)).edges(data="weight"))
            hedge = "" if weakest >= SURE else "probably "
            sentence = words.format(
                names=_listed([graph.nodes[at].file for at in group]),
                are=f"are {hedge}".strip(),
                share=f"{hedge}share",
                is_=f"is {hedge}".strip(),
            )
            sentences.append(f"{sentence} ({percent(weakest)}).")
    return sentences


def _family(graph: ProvenanceGraph, family: Family) -> str:
    count = len(family.members)
    if family.earliest is None:
        return f"{count} images are joined in one tree."
    first = graph.nodes[family.earliest].file
    steps = [link for link in graph.links if link.source in family.members and link.kind == "edit"]
    if not steps:
        return f"{count} files are copies of one picture, {first} among them."
    if any(link.kind == "copy" and link.source == family.earliest for link in graph.links):
        first += ", or a file with the same pixels"
    is_decided = any(link.decided for link in steps)
    if doubtful := [link for link in steps if link.uncertain and not link.decided]:
        weakest = min(doubtful, key=lambda link: link.direction_confidence or 0)
        before, after = (graph.nodes[end].file for end in weakest.ends)
        guess = "with an analyst's decisions the best guess" if is_decided else "the best guess"
        odds = weakest.direction_confidence or 0
        verdict = f"Their order is uncertain, and {guess} for the earliest is {first}"
        if len(steps) > 1:
            verdict += f". The weakest step is that {before} came before {after} ({percent(odds)})."
        else:
            verdict = "Which came first is unknown." if odds < EVEN_ODDS else f"{verdict} ({percent(odds)})."
    else:
        verdict = f"""{"With an analyst's decisions, the" if is_decided else "The"} earliest is {first}."""
    return f"{count} images are {'' if _surely_versions(graph, steps) else 'probably '}versions of one photo. {verdict}"


def _surely_versions(graph: ProvenanceGraph, steps: list[Link]) -> bool:
    """A link may be in doubt only because another version could as well be the parent."""
    candidates = graph.evidence.candidates if graph.evidence else ()
    sure = {one.as_edit.ends for one in candidates if one.same_photo >= SURE}
    return all(link.sure_to_exist or link.ends in sure for link in steps)


def _frame(graph: ProvenanceGraph, link: Link) -> str:
    source, target = (graph.nodes[end].file for end in link.ends)
    return f"{target} {'is' if link.sure else 'may be'} {source} in a new frame: {_amount(link, 'frame')}."


def _changes(graph: ProvenanceGraph) -> Iterator[str]:
    explained = {link.target for link in graph.links if link.is_paste and not link.uncertain}
    altered = [link for link in graph.links if link.kind == "edit" and (link.region or link.regions)]
    names = defaultdict(list)
    for link in altered:
        if link.sure and link.target not in explained and (change_of(link) != CHANGED or not _amount(link, "frame")):
            names[change_of(link)].append(graph.nodes[link.target].file)
    yield from (f"{change} in {_listed(files)}." for change, files in names.items())
    for is_turnable, doubt in (
        (True, "which of the two was changed"),
        (False, "that one came directly from the other"),
    ):
        doubtful = [x for x in altered if not x.sure and x.uncertain == is_turnable and x.target not in explained]
        pairs = [" and ".join(graph.nodes[end].file for end in link.ends) for link in doubtful]
        yield from _first([f"{pair} differ in part, but it is uncertain {doubt}." for pair in pairs], "such pairs")


def _amount(link: Link, kind: str) -> str:
    return next((edit.amount for edit in link.edits if edit.kind == kind), "")


def _first(sentences: list[str], rest: str) -> list[str]:
    more = len(sentences) - MOST_NAMED
    return sentences[:MOST_NAMED] + [f"Further {rest}, in the graph: {more}."] * (more > 0)


def _listed(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
