"""MediScore's tables for graph building and for filtering."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import Any

import networkx as nx

from phototrace.errors import InputError
from phototrace.evaluation.graph_overlap import GraphOverlap, Matching, NamedGraph, overlap
from phototrace.evaluation.nist.dataset import PROBE_ID
from phototrace.evaluation.nist.documents import Document, FileNode, RankedNode
from phototrace.evaluation.nist.reference import reference_links, reference_types
from phototrace.evaluation.nist.submission import OUTPUT, NistTrial
from phototrace.outputs import write_output
from phototrace.tables import to_csv

Row = dict[str, Any]
CUTOFFS = (50, 100, 200, 300)
NODE_TYPES = ("donor", "base", "final", "interim")
GRAPH_MEASURES = ("SimNLO", "SimNO", "SimLO", "NodeRecall")


@dataclass
class NistScores:
    """Each field is the rows of the file of that name."""

    scores: list[Row] = field(default_factory=list)
    trial_scores: list[Row] = field(default_factory=list)
    node_mapping: list[Row] = field(default_factory=list)
    link_mapping: list[Row] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        for name, rows in vars(self).items():
            if rows:
                write_output(folder / f"{name}.csv", to_csv(list(rows[0]), (list(row.values()) for row in rows), "|"))


def score_graphs(
    trials: Sequence[NistTrial], direct: bool = False, undirected: bool = False, allow_cycles: bool = False
) -> NistScores:
    tables = NistScores()
    for trial in trials:
        document = Document[FileNode].read(trial.output)
        nodes = {node.file: node.confidence for node in document.nodes}
        links = {(document.nodes[x.source].file, document.nodes[x.target].file): x.confidence for x in document.links}
        if not allow_cycles and not nx.is_directed_acyclic_graph(nx.DiGraph(list(links))):
            raise InputError(f"the graph in {trial.output} has a cycle; -c scores it anyway")
        true = NamedGraph.from_links(reference_links(trial.probe, direct))
        result = overlap(NamedGraph.from_links(links, nodes), true, directed=not undirected)
        names = _trial_names(trial, Direct=direct)
        tables.trial_scores.append(names | _graph_figures(result))
        for node, verdict in _verdicts(result.nodes):
            tables.node_mapping.append(names | _node_columns(node, nodes.get(node), verdict))
        for link, verdict in _verdicts(result.links):
            confidence = None if verdict == "Missing" else links.get(link, links.get(link[::-1]))
            ends = {"SourceWorldFileID": _file_id(link[0]), "TargetWorldFileID": _file_id(link[1])}
            tables.link_mapping.append(names | ends | {"LinkConfidence": confidence, "Mapping": verdict})
    means = {f"Mean{name}": fmean(row[name] for row in tables.trial_scores) for name in GRAPH_MEASURES}
    tables.scores.append({"Direct": direct} | means)
    return tables


def _graph_figures(result: GraphOverlap) -> Row:
    parts: dict[str, Matching] = {"Nodes": result.nodes, "Links": result.links}
    figures: Row = {f"NumSys{name}": len(part.right | part.false) for name, part in parts.items()}
    figures |= {f"NumRef{name}": len(part.right | part.missed) for name, part in parts.items()}
    figures |= _counts(result.nodes, "Nodes") | _counts(result.links, "Links")
    return figures | dict(zip(GRAPH_MEASURES, (result.veo, result.vo, result.eo, result.nodes.recall), strict=True))


def score_filtering(trials: Sequence[NistTrial], node_types: Sequence[str] = ()) -> NistScores:
    """Recall among the most confident nodes, over all the true ones and then for each of `node_types`."""
    tables = NistScores()
    for trial in trials:
        nodes = Document[RankedNode].read(trial.output).nodes
        ranked = sorted(nodes, key=lambda node: (node.confidence, node.file), reverse=True)
        tops = {cutoff: {node.file: node.confidence for node in ranked[:cutoff]} for cutoff in CUTOFFS}
        names, types = _trial_names(trial), reference_types(trial.probe)
        for node_type in ("All", *node_types):
            if true := frozenset(file for file, kind in types.items() if node_type in ("All", kind)):
                sizes = {"NumSysNodes": len(ranked), "NumRefNodes": len(true), "NodeType": node_type}
                tables.trial_scores.append(names | sizes | _recall_figures(tops, true))
        for cutoff, top in tops.items():
            for node, verdict in _verdicts(Matching.of(frozenset(top), frozenset(types))):
                columns = _node_columns(node, top.get(node), verdict) | {"NodeType": types.get(node)}
                tables.node_mapping.append(names | {"Measure": f"NodeRecallAt{cutoff}"} | columns)
    for node_type in sorted({row["NodeType"] for row in tables.trial_scores}):
        rows = [row for row in tables.trial_scores if row["NodeType"] == node_type]
        means = {f"NodeRecallAt{n}": fmean(row[f"NodeRecallAt{n}"] for row in rows) for n in CUTOFFS}
        tables.scores.append({"NodeType": node_type} | means)
    return tables


def _recall_figures(tops: dict[int, dict[str, float]], true: frozenset[str]) -> Row:
    matchings = {cutoff: Matching.of(frozenset(top), true) for cutoff, top in tops.items()}
    figures: Row = {}
    for cutoff, matching in matchings.items():
        figures |= _counts(matching, f"NodesAt{cutoff}")
    return figures | {f"NodeRecallAt{cutoff}": matching.recall for cutoff, matching in matchings.items()}


def _trial_names(trial: NistTrial, **options: object) -> Row:
    return {"JournalName": trial.probe.journal_name, PROBE_ID: trial.probe.id, **options, OUTPUT: trial.output_name}


def _by_verdict(matching: Matching) -> dict[str, frozenset]:
    return {"Correct": matching.right, "Missing": matching.missed, "FalseAlarm": matching.false}


def _counts(matching: Matching, suffix: str) -> Row:
    return {f"Num{verdict}{suffix}": len(items) for verdict, items in _by_verdict(matching).items()}


def _verdicts(matching: Matching) -> Iterator[tuple[Any, str]]:
    return ((item, verdict) for verdict, items in _by_verdict(matching).items() for item in sorted(items))


def _node_columns(file: str, confidence: float | None, verdict: str) -> Row:
    return {"WorldFileID": _file_id(file), "NodeConfidence": confidence, "Mapping": verdict}


def _file_id(file: str) -> str:
    return PurePosixPath(file).stem
