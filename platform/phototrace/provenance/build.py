"""From files to a provenance graph, whatever the method."""

import math
import os
from importlib import import_module
from pathlib import Path

from phototrace.errors import InputError, LimitError
from phototrace.images import (
    ImageSources,
    Photo,
    Skipped,
    find_images,
    is_image,
    load_photo,
    load_photos,
)
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.provenance.claimed import find_claimed
from phototrace.provenance.copies import split_copies
from phototrace.provenance.evidence import Evidence
from phototrace.provenance.graph import Link, Node, ProvenanceGraph
from phototrace.provenance.options import Options

METHODS = ("auto", "tae", "sift", "orb", "resnet18", "alexnet", "surf", "delf", "deepmatching")
EMBEDDING_METHODS = ("tae",)
MAX_IMAGES = 2000
PATCH_METHOD_SIDE = 1024
AUTO_SIDES = (1024, 4096)
AUTO_PIXELS_IN_ALL = 300_000_000


def build_graph(
    folder_or_files: ImageSources,
    method: str = "auto",
    model: str | os.PathLike[str] | None = None,
    *,
    weights: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    earlier: ProvenanceGraph | None = None,
) -> ProvenanceGraph:
    """Find which of these images was edited from which.

    `model` is an embedding model's folder for `tae`. `weights` is a link scorer for `auto`,
    or the network's file for `alexnet`. Unreadable files are listed in the graph's `skipped`. With `earlier`, a graph
    of most of these images, only the others are compared.
    """
    check_method(method)
    photos, skipped = read_case(folder_or_files, method, progress)
    options = Options(Path(model) if model else None, Path(weights) if weights else None, progress)
    distinct, copies = split_copies(photos)
    links, evidence = _find_links([photos[at] for at in distinct], method, options, earlier)
    return ProvenanceGraph(
        method=method,
        model=_model_id(options) if method in EMBEDDING_METHODS else None,
        nodes=tuple(Node.of(photo) for photo in photos),
        links=tuple(sorted([link.renumbered(distinct) for link in links] + copies, key=lambda link: link.ends)),
        skipped=tuple(skipped),
        claimed=find_claimed(photos),
        evidence=evidence.renumbered(distinct) if evidence else None,
    ).with_files(photo.source for photo in photos)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"no method named {method!r}; choose from {', '.join(METHODS)}")


def read_case(sources: ImageSources, method: str, progress: Progress = silent) -> tuple[list[Photo], list[Skipped]]:
    """The usable images in order of name, at the size that the method works on."""
    files = sorted(find_images(sources), key=lambda file: file.name)
    count = sum(map(is_image, files))
    if count > MAX_IMAGES:
        raise LimitError(
            f"{count} images is past the limit of {MAX_IMAGES} for one graph; "
            "use `phototrace index` and `phototrace investigate` for an archive"
        )
    photos, skipped = load_photos(files, side := _max_side(method, count), progress)
    if (wider := _max_side(method, len(photos))) > side:  # Some were damaged past their headers.
        photos = map_threads(lambda one: load_photo(one.source, wider) if one.scale > 1 else one, photos)
    if len(photos) < 2:
        reasons = "".join(f"; {one.file}: {one.reason}" for one in skipped[:5])
        raise InputError(f"a graph needs at least two usable images, and there are {len(photos)}{reasons}")
    return photos, skipped


def _max_side(method: str, count: int) -> int:
    """`auto` reads compression traces, so it keeps full size for as long as the case fits in memory."""
    if method != "auto":
        return PATCH_METHOD_SIDE
    return max(AUTO_SIDES[0], min(AUTO_SIDES[1], round(math.sqrt(AUTO_PIXELS_IN_ALL / max(count, 1)))))


def _find_links(
    photos: list[Photo], method: str, options: Options, earlier: ProvenanceGraph | None
) -> tuple[list[Link], Evidence | None]:
    if len(photos) < 2:
        return [], None
    if method != "auto":
        return import_module(f"phototrace.provenance.baselines.{method}").find_links(photos, options), None
    from phototrace.provenance.extend import extend_evidence
    from phototrace.provenance.framing.weigh_files import weigh_files
    from phototrace.provenance.solving.solve import solve

    evidence = (earlier and extend_evidence(earlier, photos, options)) or weigh_files(photos, options)
    return solve(evidence), evidence


def _model_id(options: Options) -> str:
    from phototrace.models.embedder import load_embedder

    return load_embedder(options.model).id
