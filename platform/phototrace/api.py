"""The product from Python, with no database. `phototrace` exports these names."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from phototrace.errors import InputError
from phototrace.images import ImageFile, ImageSources, Skipped, find_images, load_photo
from phototrace.images.claims.credentials import read_trust_list
from phototrace.images.encode import to_jpeg
from phototrace.investigation.inspection import Inspection, inspect_file
from phototrace.outputs import write_output
from phototrace.provenance.build import build_graph
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.provenance.links import Link, Related

if TYPE_CHECKING:
    from phototrace.commonsense.results import Check

PREVIEW_SIDE = 640


def compare_images(first: ImageSources, second: ImageSources) -> Link | Related | None:
    """How one was made from the other, or else how they belong together. Position 0 is `first` and 1 is `second`."""
    files = [_one(first), _one(second)]
    graph = build_graph([replace(file, name=f"{at + 1} ({file.name})") for at, file in enumerate(files)])
    return graph.links[0] if graph.links else next(iter(graph.related), None)


def inspect_image(image: ImageSources, trust_list: str | os.PathLike[str] | None = None) -> Inspection:
    """What the file claims, and what its pixels show. `trust_list` is a file of certificates in PEM."""
    return inspect_file(_one(image), read_trust_list(trust_list))


def check_images(images: ImageSources, *, false_alarms: float = 0.05) -> list[Check | Skipped]:
    """Whether each image's content makes sense, by the rules that ship. Needs the `check` extra."""
    from phototrace.commonsense.check import check_photos
    from phototrace.commonsense.results import CheckOptions

    if not 0 < false_alarms < 1:
        raise InputError("false_alarms is a share between 0 and 1, as 0.05 for 5%")
    return check_photos(find_images(images), CheckOptions(false_alarm_rate=false_alarms))


def draw(graph: ProvenanceGraph, images: ImageSources | None = None) -> bytes:
    """The graph as a PNG."""
    from phototrace.reports.graph_drawing import load_thumbnails
    from phototrace.reports.graph_picture import graph_png

    return graph_png(graph, load_thumbnails(graph, _files_of(graph, images)))


def write_report(
    result: ProvenanceGraph | Inspection | Sequence[Inspection | Skipped] | Sequence[Check | Skipped],
    path: str | os.PathLike[str],
    images: ImageSources | None = None,
) -> None:
    """One self-contained HTML file; for a graph, whatever format the suffix names.

    Checks do not hold their pictures, so give their `images` again.
    """
    from phototrace.reports.graph_files import write_graph
    from phototrace.reports.inspection_page import inspection_page

    if isinstance(result, ProvenanceGraph):
        write_graph(Path(path), result, _files_of(result, images))
        return
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is HTML, so {path} must end in .html")
    results = [result] if isinstance(result, Inspection) else result
    if all(isinstance(one, Inspection | Skipped) for one in results):
        write_output(Path(path), inspection_page(cast("Sequence[Inspection | Skipped]", results)))
    else:
        write_output(Path(path), _check_report(cast("Sequence[Check | Skipped]", results), images))


def _check_report(checks: Sequence[Check | Skipped], images: ImageSources | None) -> str:
    from phototrace.reports.check_page import check_page

    files = {file.sha256(): file for file in find_images([] if images is None else images)}
    shown = {one.sha256 for one in checks if not isinstance(one, Skipped)}
    previews = {key: to_jpeg(load_photo(file, PREVIEW_SIDE).pixels) for key, file in files.items() if key in shown}
    return check_page(checks, previews)


def _files_of(graph: ProvenanceGraph, images: ImageSources | None) -> Sequence[ImageFile]:
    if not (files := graph.files if images is None else find_images(images)):
        raise InputError("this graph was not built here, so give its images too")
    return files


def _one(image: ImageSources) -> ImageFile:
    if len(files := find_images(image)) != 1:
        raise InputError(f"give one image, not {len(files)}")
    return files[0]
