"""From a probe's journal, which records every step of the editing, to the graph that a system should find."""

from collections.abc import Iterator

import networkx as nx

from phototrace.errors import InputError
from phototrace.evaluation.graph_overlap import Edge
from phototrace.evaluation.nist.dataset import Probe
from phototrace.evaluation.nist.documents import Document, JournalNode


def reference_links(probe: Probe, direct: bool = False) -> dict[Edge, tuple[str, ...]]:
    """Each true link between files, with its operations. `direct` keeps only paths into or out of the probe."""
    journal, files = _read_journal(probe), probe.files
    if probe.node not in journal:
        raise InputError(f"{probe.journal} has no node {probe.node!r}, which the node table gives for {probe.id}")
    reduced = nx.DiGraph()
    reduced.add_node(probe.node)
    for source in files.keys() & journal.nodes:
        reduced.add_edges_from((source, target, {"ops": ops}) for target, ops in _next_kept(journal, source, files))
    before, after = ({probe.node} | reach(reduced, probe.node) for reach in (nx.ancestors, nx.descendants))
    return {
        (files[source], files[target]): ops
        for source, target, ops in sorted(reduced.edges(data="ops"))
        if not direct or target in before or source in after
    }


def reference_types(probe: Probe) -> dict[str, str | None]:
    """The files that filtering should find, each with its type: probe, base, donor, interim or final."""
    types = dict(_read_journal(probe).nodes(data="nodetype"))
    return {file: types[node] for node, file in probe.world_files.items() if node in types} | {probe.file: "probe"}


def _read_journal(probe: Probe) -> nx.DiGraph:
    """An anti-forensic step borrows only metadata from its donor, so that donor's link is left out."""
    document = Document[JournalNode].read(probe.journal)
    disguised = {link.target for link in document.links if link.op.startswith("AntiForensic")}
    journal = nx.DiGraph()
    journal.add_nodes_from((node.id, {"nodetype": node.nodetype}) for node in document.nodes)
    for link in document.links:
        if link.op != "Donor" or link.target not in disguised:
            journal.add_edge(document.nodes[link.source].id, document.nodes[link.target].id, op=link.op)
    if not nx.is_directed_acyclic_graph(journal):
        raise InputError(f"the journal {probe.journal} has a cycle")
    return journal


def _next_kept(journal: nx.DiGraph, source: str, kept: dict[str, str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The kept nodes that `source` reaches through dropped nodes alone, with the shortest run of operations."""
    passable = nx.subgraph_view(journal, filter_edge=lambda start, _: start == source or start not in kept)
    for target, path in nx.single_source_shortest_path(passable, source).items():
        if target != source and target in kept:
            yield target, tuple(journal.edges[step]["op"] for step in nx.utils.pairwise(path))
