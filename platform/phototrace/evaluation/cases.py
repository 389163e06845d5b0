"""Labelled cases, from a folder of them or from a NIST data set."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import networkx as nx

from phototrace.errors import InputError
from phototrace.evaluation.graph_overlap import Edge, NamedGraph
from phototrace.evaluation.nist.dataset import Dataset, Probe
from phototrace.evaluation.nist.documents import Document, FileNode
from phototrace.evaluation.nist.reference import reference_links
from phototrace.images import ImageFile, find_images
from phototrace.text import path_text

TRUTH, IMAGES = "truth.json", "images"


@dataclass(frozen=True)
class TrueCase:
    """A case that cannot be read has an `error`, so that it is counted as failed and not left out."""

    name: str
    folder: Path
    """Where the files' names start."""
    files: tuple[ImageFile, ...] = ()
    truth: NamedGraph = field(default_factory=NamedGraph)
    edits: dict[Edge, tuple[str, ...]] = field(default_factory=dict)
    """The kinds of edit along each true link."""
    probe: str | None = None
    """The file that a search starts from."""
    error: str | None = None

    def fingerprint(self) -> str:
        """Changes when the truth or a file does."""
        stamps = [(file.name, _stamp(file)) for file in self.files]
        facts = stamps, sorted(self.truth.nodes), sorted(self.edits.items()), self.probe
        return hashlib.sha256(repr(facts).encode()).hexdigest()


def read_cases(folder: Path) -> list[TrueCase]:
    """`folder` is a NIST data set, one case (`images` and `truth.json`), or a folder of such cases."""
    folder = Path(os.path.normpath(folder.absolute()))
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if dataset := Dataset.find(folder):
        cases = [_or_failed(probe.id, folder, partial(_nist_case, folder, probe)) for probe in dataset.probes()]
    else:
        places = [folder] if (folder / TRUTH).is_file() else sorted(filter(_looks_like_case, folder.iterdir()))
        cases = [_or_failed(path_text(place.name), place / IMAGES, partial(_folder_case, place)) for place in places]
    if not cases:
        raise InputError(f"{folder} holds neither cases (folders with {IMAGES} and {TRUTH}) nor NIST's tables")
    return list({case.name: case for case in cases}.values())


def _looks_like_case(place: Path) -> bool:
    return not place.name.startswith(".") and ((place / TRUTH).is_file() or (place / IMAGES).is_dir())


def _or_failed(name: str, folder: Path, read: Callable[[], TrueCase]) -> TrueCase:
    try:
        return read()
    except InputError as error:
        return TrueCase(name, folder, error=str(error))


def _folder_case(place: Path) -> TrueCase:
    document, files = Document[FileNode].read(place / TRUTH), find_images(place / IMAGES)
    present = {file.name for file in files}
    names = [node.file if node.file in present else node.file.removeprefix(f"{IMAGES}/") for node in document.nodes]
    if absent := [name for name in names if name not in present]:
        raise InputError(f"{place / TRUTH} names {absent[0]}, which is not in {place / IMAGES}")
    edits = {(names[x.source], names[x.target]): tuple(filter(None, x.op.split("+"))) for x in document.links}
    truth = NamedGraph.from_links(edits, names)
    return TrueCase(path_text(place.name), place / IMAGES, tuple(files), truth, edits, _most_derived(truth))


def _nist_case(root: Path, probe: Probe) -> TrueCase:
    edits = reference_links(probe)
    truth = NamedGraph.from_links(edits)
    if absent := sorted(name for name in truth.nodes if not (root / name).is_file()):
        raise InputError(f"{root / absent[0]} does not exist")
    files = tuple(ImageFile(name, root / name) for name in sorted(truth.nodes | {probe.file}))
    return TrueCase(probe.id, root, files, truth, edits, probe.file)


def _most_derived(truth: NamedGraph) -> str | None:
    """As in NIST's sets, the probe is a finished forgery: the image with the most ancestors."""
    graph = nx.DiGraph(list(truth.links))
    graph.add_nodes_from(truth.nodes)
    return max(sorted(graph), key=lambda node: len(nx.ancestors(graph, node)), default=None)


def _stamp(file: ImageFile) -> tuple[int, int] | None:
    if not isinstance(file.content, Path) or not file.content.exists():
        return None
    status = file.content.stat()
    return status.st_size, status.st_mtime_ns
