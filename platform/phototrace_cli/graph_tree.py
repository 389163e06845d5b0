"""A graph on the terminal."""

import networkx as nx
from rich.text import Text
from rich.tree import Tree

from phototrace.provenance.contradictions import find_contradictions
from phototrace.provenance.graph import Family, Link, ProvenanceGraph
from phototrace.reports.graph_words import CAVEAT, conclusion, link_summary
from phototrace.reports.page import percent
from phototrace_cli.output import console, plain


def print_graph(graph: ProvenanceGraph) -> None:
    remarks = _remarks(graph)
    versions = graph.to_networkx(donors=False).to_undirected()
    for family in graph.families:
        console.print(_tree(graph, versions, family, remarks))
    console.print()
    for sentence in conclusion(graph):
        console.print(plain(sentence))
    for claim in graph.claimed:
        console.print(plain(claim.sentence([node.file for node in graph.nodes], graph.links)))
    console.print(CAVEAT, style="dim")


def _remarks(graph: ProvenanceGraph) -> list[Text]:
    remarks = [Text(f" ({'; '.join(node.notes)})" if node.notes else "", "dim") for node in graph.nodes]
    for link in graph.links:
        if link.kind == "donor":
            donor = plain(graph.nodes[link.source].file)
            how = f"with a piece of {donor}" if link.is_paste else f"from {donor}, {link.edits[0]}"
            remarks[link.target].append(f"\n  {how} [{link_summary(link)}]", "not dim magenta")
    for one in graph.related:
        for at, other in (one.nodes, one.nodes[::-1]):
            words = f"\n  {one.relation} with {plain(graph.nodes[other].file)} [{percent(one.confidence)}]"
            remarks[at].append(words, "not dim cyan")
    for at, clashes in find_contradictions(graph).items():
        remarks[at].append("".join(f"\n  metadata {plain(clash)}" for clash in clashes), "not dim yellow")
    return remarks


def _tree(graph: ProvenanceGraph, versions: nx.Graph, family: Family, remarks: list[Text]) -> Tree:
    root = family.members[0] if family.earliest is None else family.earliest
    mark = " (earliest)" if family.earliest_is_sure else ""
    branches = {root: Tree(Text.assemble((plain(graph.nodes[root].file), "bold"), (mark, "green"), remarks[root]))}
    for parent, child in nx.bfs_edges(versions, root):
        how = _how(versions.edges[parent, child]["link"])
        branches[child] = branches[parent].add(
            Text.assemble((plain(graph.nodes[child].file), "bold"), how, remarks[child])
        )
    return branches[root]


def _how(link: Link) -> Text:
    edits = "".join(f"\n  {edit}" for edit in link.edits)
    why = Text(f"\n  this way round because {'; '.join(link.reasons)}" if link.reasons else "", "dim")
    return Text.assemble((f" [{link_summary(link)}]", "yellow" if link.edits and not link.sure else "dim"), edits, why)
