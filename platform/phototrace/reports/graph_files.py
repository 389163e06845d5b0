"""Writing a graph in the format that a file's suffix names."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import networkx as nx

from phototrace.errors import InputError
from phototrace.images import ImageFile
from phototrace.outputs import protect_image, write_output
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.reports.graph_drawing import graph_svg, load_thumbnails
from phototrace.reports.graph_page import graph_page
from phototrace.reports.graph_picture import graph_png
from phototrace.reports.graph_scene import COLOURS, short_label
from phototrace.reports.link_table import links_csv
from phototrace.reports.names import without_folders
from phototrace.text import printable

SUFFIXES = (".html", ".json", ".png", ".svg", ".graphml", ".dot", ".csv")


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot tell a format from {path.name}; end the name in {', '.join(SUFFIXES)}")
    protect_image(path)


def write_graph(
    path: Path, graph: ProvenanceGraph, files: Sequence[ImageFile], name: str = "", paths: bool = False
) -> None:
    """A report or picture names files without their folders, unless `paths` is set. The data formats keep them."""
    check_destination(path)
    if path.suffix.lower() in (".png", ".svg") and not paths:
        graph, files = without_folders(graph, files)
    writers: dict[str, Callable[[], str | bytes]] = {
        ".html": lambda: graph_page(graph, files, name, paths),
        ".json": lambda: json.dumps(graph.to_dict(), indent=1),
        ".png": lambda: graph_png(graph, load_thumbnails(graph, files)),
        ".svg": lambda: graph_svg(graph, load_thumbnails(graph, files)),
        ".graphml": lambda: to_graphml(graph),
        ".csv": lambda: links_csv(graph),
        ".dot": lambda: to_dot(graph),
    }
    write_output(path, writers[path.suffix.lower()]())


def to_graphml(graph: ProvenanceGraph) -> str:
    plain = nx.DiGraph() if graph.directed else nx.Graph()
    for at, node in enumerate(graph.nodes):
        plain.add_node(at, file=printable(node.file), sha256=node.sha256, width=node.width, height=node.height)
    for link in graph.links:
        facts = link.model_dump(include={"kind", "confidence", "direction_confidence"}, exclude_none=True)
        plain.add_edge(*link.ends, edits="; ".join(map(str, link.edits)), **facts)
    return "\n".join(nx.generate_graphml(plain, named_key_ids=True)) + "\n"


def to_dot(graph: ProvenanceGraph) -> str:
    lines = [f"{at} [label={_quoted(node.file)}]" for at, node in enumerate(graph.nodes)]
    for link in graph.links:
        arrow = "forward" if graph.directed and link.kind != "copy" else "none"
        style = "dashed" if arrow == "forward" and not link.sure else "solid"
        look = f'label={_quoted(short_label(link))} dir={arrow} style={style} color="{COLOURS[link.kind]}"'
        lines.append(f"{link.source} -> {link.target} [{look}]")
    return "digraph provenance {\n  node [shape=box]\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    """Graphviz reads backslashes and entities inside quotes."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
