"""`phototrace graph`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace_cli.groups import ANALYSE, app
from phototrace_cli.output import (
    JsonOption,
    console,
    errors,
    plain,
    print_json,
    print_table,
    progress_bars,
    warn_skipped,
)

if TYPE_CHECKING:
    from phototrace.images import ImageFile
    from phototrace.provenance.graph import ProvenanceGraph
    from phototrace_app.cases import Case

OutOption = Annotated[
    list[Path] | None,
    typer.Option("--out", "-o", help="Write .html, .json, .png, .svg, .graphml, .dot or .csv. May be repeated."),
]
PathsOption = Annotated[bool, typer.Option("--paths", help="Name files with their folders in reports and drawings.")]


@app.command(rich_help_panel=ANALYSE)
def graph(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    method: Annotated[
        str, typer.Option(help="auto, tae, sift, surf, orb, delf, deepmatching, resnet18 or alexnet.")
    ] = "auto",
    out: OutOption = None,
    name: Annotated[str | None, typer.Option(help="A name for the stored case.")] = None,
    model: Annotated[
        str | None, typer.Option(help="For tae: an embedding model's id or folder, in place of the default.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="A link scorer's id or folder, or AlexNet's weights.")] = None,
    with_folders: PathsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find which image was edited from which, and store the case."""
    from phototrace.images import find_images
    from phototrace.reports.graph_files import check_destination
    from phototrace_app.cases import analyse
    from phototrace_app.database import closing_meanwhile

    files = find_images(paths)
    for path in out or ():
        check_destination(path)
    with progress_bars() as progress:
        case = analyse(files, method, name, progress, model, weights)
    with closing_meanwhile():
        show_case(case, as_json, out or (), files, with_folders)


def show_case(
    case: Case, as_json: bool, out: Sequence[Path] = (), files: Sequence[ImageFile] = (), paths: bool = False
) -> None:
    from phototrace.reports.graph_files import write_graph
    from phototrace_cli.graph_tree import print_graph

    for one in case.graph.skipped:
        warn_skipped(one)
    if as_json:
        print_json(case.to_dict())
    else:
        print_graph(case.graph)
        _print_record(case.graph)
        console.print(f"Stored as case {case.id}.")
    for path in out:
        write_graph(path, case.graph, files, case.name, paths=paths)
        errors.print(f"Wrote {plain(path.absolute())}")


def _print_record(graph: ProvenanceGraph) -> None:
    from phototrace.provenance.record import timeline
    from phototrace.reports.decision_words import decision_rows

    if sightings := [one.sighting for one in timeline(graph)]:
        rows = ((one.first_seen, one.file, one.address, one.note) for one in sightings)
        print_table(("First seen", "File", "Address", "Note"), rows, "Timeline")
    if decided := decision_rows(graph):
        lines = ((x["number"], x["time"], f"{x['words']}. {x['clash']}", x["found"], x["note"]) for x in decided)
        print_table(("", "Time", "Decision", "The evidence alone", "Note"), lines, "Decisions")
