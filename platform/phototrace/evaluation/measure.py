"""Running one method on one case, and judging every node and link that it found."""

import functools
import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
from PIL import Image, ImageFilter

from phototrace.evaluation.cases import TrueCase
from phototrace.evaluation.graph_overlap import GraphOverlap, NamedGraph, overlap
from phototrace.evaluation.results import CaseDetail, CaseFigures, JudgedLink, JudgedNode
from phototrace.images import ImageFile
from phototrace.provenance.build import build_graph
from phototrace.provenance.descriptors import measuring_descriptors
from phototrace.provenance.graph import ProvenanceGraph


@dataclass(frozen=True)
class Method:
    name: str
    model: Path | None = None
    weights: Path | None = None
    version: str = ""
    """Changes whenever the method might answer differently."""

    def build(self, files: Sequence[ImageFile]) -> ProvenanceGraph:
        return build_graph(files, self.name, self.model, weights=self.weights)


def measure(case: TrueCase, method: Method, files: Sequence[ImageFile]) -> tuple[CaseFigures, CaseDetail]:
    """`files` are the case's own, or what a search found. The time includes reading them, but not loading a model."""
    _warm_up(method)
    with measuring_descriptors() as size:
        start = time.perf_counter()
        graph = method.build(files) if len(files) != 1 else None
        seconds = time.perf_counter() - start
    found = NamedGraph.of(graph) if graph else NamedGraph(frozenset({files[0].name}))
    undirected, directed = overlap(found, case.truth), overlap(found, case.truth, directed=True)
    figures = CaseFigures(
        case=case.name,
        images=len(case.truth.nodes),
        vo=undirected.vo,
        eo=undirected.eo,
        veo=undirected.veo,
        directed_eo=directed.eo,
        directed_veo=directed.veo,
        seconds=seconds,
        descriptor_length=size.length,
        descriptor_bytes=size.bytes,
    )
    nodes, links = _judge_nodes(case, graph, undirected), _judge_links(case, graph, undirected)
    return figures, CaseDetail(nodes=tuple(nodes), links=tuple(links))


@functools.cache
def _warm_up(method: Method) -> None:
    fractal = Image.effect_mandelbrot((160, 160), (-1.0, -0.5, 0.0, 0.5), 64)
    files = []
    for name, image in (("a", fractal), ("b", fractal.filter(ImageFilter.SMOOTH))):
        image.save(content := io.BytesIO(), "PNG")
        files.append(ImageFile(name, content.getvalue()))
    method.build(files)


def _judge_nodes(case: TrueCase, graph: ProvenanceGraph | None, result: GraphOverlap) -> Iterator[JudgedNode]:
    confidences = {node["file"]: node["nodeConfidenceScore"] for node in graph.to_dict()["nodes"]} if graph else {}
    for verdict in ("right", "missed", "false"):
        for file in sorted(getattr(result.nodes, verdict)):
            confidence = None if verdict == "missed" else confidences.get(file, 0.0)
            yield JudgedNode(file=file, path=str(case.folder / file), verdict=verdict, confidence=confidence)


def _judge_links(case: TrueCase, graph: ProvenanceGraph | None, result: GraphOverlap) -> Iterator[JudgedLink]:
    truth = nx.DiGraph(list(case.truth.links))
    for link in graph.links if graph else ():
        assert graph
        ends = graph.nodes[link.source].file, graph.nodes[link.target].file
        found: dict[str, Any] = {"source": ends[0], "target": ends[1], "confidence": link.confidence}
        if ends in result.links.false:
            yield JudgedLink(**found, verdict="false", edits=_edits_into_later(case, truth, ends))
        elif ends in case.edits:
            yield JudgedLink(**found, verdict="right", edits=case.edits[ends], turned=False)
        else:
            found["verdict"] = "reversed" if graph.directed else "right"
            yield JudgedLink(**found, edits=case.edits[ends[::-1]], turned=True)
    for source, target in sorted(result.links.missed):
        yield JudgedLink(source=source, target=target, verdict="missed", edits=case.edits[source, target])


def _edits_into_later(case: TrueCase, truth: nx.DiGraph, ends: tuple[str, str]) -> tuple[str, ...]:
    if not all(end in truth for end in ends):
        return ()
    later = max(ends, key=lambda end: (len(nx.ancestors(truth, end)), end))
    return tuple(edit for link in sorted(truth.in_edges(later)) for edit in case.edits[link])
