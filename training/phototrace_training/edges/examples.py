"""A labelled case as the scorer sees it. Comparison the images is the slow part, so it is cached."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
from pydantic import TypeAdapter

from phototrace import matching, provenance
from phototrace.evaluation.cases import TRUTH, TrueCase
from phototrace.outputs import write_output
from phototrace.provenance.build import read_case
from phototrace.provenance.comparing.comparisons import gather
from phototrace.provenance.copies import split_copies
from phototrace.provenance.links import Link
from phototrace.provenance.scoring.candidates import locate
from phototrace.provenance.scoring.scorer import EDIT_KINDS, feature_table
from phototrace_training.edits.catalogue import DONOR, kinds_of

LOCATED = TypeAdapter(list[tuple[Link, Link]])


@dataclass(frozen=True)
class ComparedCase:
    names: list[str]
    features: np.ndarray
    """(comparisons, names)."""
    ends: np.ndarray
    """(comparisons, 2): source and target."""
    located: list[tuple[Link, Link]]
    is_parent: np.ndarray
    same_photo: np.ndarray
    same_scene: np.ndarray
    common_source: np.ndarray
    donated: np.ndarray
    is_donor: np.ndarray
    edits: np.ndarray
    """(comparisons, kinds of edit); all zero but on true links."""
    roots: set[int]
    links: set[tuple[int, int]]

    def table(self, names: Sequence[str]) -> np.ndarray:
        """The features under other columns, NaN for those that this case never measured."""
        column = {name: at for at, name in enumerate(self.names)}
        padded = np.pad(self.features, ((0, 0), (0, 1)), constant_values=np.nan)
        return padded[:, [column.get(name, -1) for name in names]]


def read_example(case: TrueCase, cache_folder: Path) -> ComparedCase:
    key = hashlib.sha256(f"{_code_version()}{case.fingerprint()}".encode()).hexdigest()
    path = cache_folder / f"{key[:32]}.npz"
    if not path.exists():
        write_output(path, _measure(case))
    with np.load(path) as stored:
        located = LOCATED.validate_json(stored["located"].tobytes())
        return _labelled(case, stored["files"].tolist(), stored["names"].tolist(), stored["features"], located)


@cache
def _code_version() -> str:
    paths = sorted(path for package in (matching, provenance) for path in Path(package.__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _measure(case: TrueCase) -> bytes:
    photos, _ = read_case(case.files, "auto")
    photos = [photos[at] for at in split_copies(photos)[0]]
    pyramids, comparisons = gather(photos) if len(photos) > 1 else ([], [])
    names = sorted({name for comparison in comparisons for name in comparison.features})
    located = LOCATED.dump_json([locate(pyramids, one, comparisons[at ^ 1]) for at, one in enumerate(comparisons)])
    np.savez(
        stream := io.BytesIO(),
        files=[one.file for one in photos],
        names=names,
        features=feature_table(comparisons, names),
        located=np.frombuffer(located, np.uint8),
    )
    return stream.getvalue()


def _labelled(
    case: TrueCase, files: list[str], names: list[str], features: np.ndarray, located: list[tuple[Link, Link]]
) -> ComparedCase:
    at = {file: number for number, file in enumerate(files)}
    ops = {(at[a], at[b]): "+".join(op) for (a, b), op in case.edits.items() if a in at and b in at}
    donations = {link for link, op in ops.items() if op == DONOR}
    versions = nx.DiGraph(list(ops.keys() - donations))
    versions.add_nodes_from(at.values())
    family = {image: n for n, members in enumerate(nx.weakly_connected_components(versions)) for image in members}
    holders = {(family[a], later) for a, b in donations for later in nx.descendants(versions, b) | {b}}
    truth = json.loads((case.folder.parent / TRUTH).read_bytes()) if (case.folder.parent / TRUTH).exists() else {}
    related = {
        frozenset(truth["nodes"][n]["file"] for n in one["nodes"]): one["relation"] for one in truth.get("related", ())
    }
    pairs = [link.ends for link, _ in located]
    relations = np.array([related.get(frozenset((files[a], files[b])), "") for a, b in pairs], str)
    kinds = [kinds_of(ops[pair]) if versions.has_edge(*pair) else set() for pair in pairs]
    return ComparedCase(
        names,
        features,
        np.array(pairs, int).reshape(-1, 2),
        located,
        is_parent=np.array([versions.has_edge(*pair) for pair in pairs], bool),
        same_photo=np.array([family[a] == family[b] for a, b in pairs], bool),
        same_scene=relations == "same scene",
        common_source=relations == "common source",
        donated=np.array([family[a] != family[b] and (family[a], b) in holders for a, b in pairs], bool),
        is_donor=np.array([pair in donations for pair in pairs], bool),
        edits=np.array([[kind in some for kind in EDIT_KINDS] for some in kinds], bool).reshape(-1, len(EDIT_KINDS)),
        roots={image for image, parents in versions.in_degree if not parents},
        links=set(ops),
    )
