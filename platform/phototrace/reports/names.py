"""File names for a report that is to be sent, since the folders above a file say who holds it and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from phototrace.images import ImageFile
from phototrace.provenance.graph import ProvenanceGraph


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each file's own name, numbered where several share one."""
    tails = {path: path.rpartition("/")[2] for path in paths}
    counts, seen, names = Counter(tails.values()), Counter[str](), {}
    for path, tail in tails.items():
        seen[tail] += 1
        names[path] = tail if counts[tail] == 1 else f"{tail} [{seen[tail]} of {counts[tail]}]"
    return names


def without_folders(graph: ProvenanceGraph, files: Sequence[ImageFile]) -> tuple[ProvenanceGraph, list[ImageFile]]:
    parts = {key: getattr(graph, key) for key in ("nodes", "skipped", "sightings")}
    names = short_names([one.file for some in parts.values() for one in some])
    renamed = {key: tuple(x.model_copy(update={"file": names[x.file]}) for x in some) for key, some in parts.items()}
    return graph.model_copy(update=renamed), [replace(x, name=names[x.name]) for x in files if x.name in names]
