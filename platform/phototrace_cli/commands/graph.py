"""Building provenance graphs, and working with the stored ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace_cli.groups import ANALYSE, app, group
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
    from phototrace_app.cases import Case

OutOption = Annotated[
    list[Path] | None,
    typer.Option("--out", "-o", help="Write .html, .json, .png, .svg, .graphml or .dot, by suffix. May be repeated."),
]
CaseArgument = Annotated[int, typer.Argument(help="The case's number.")]


@app.command(rich_help_panel=ANALYSE)
def graph(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    method: Annotated[str, typer.Option(help="auto, tae, sift, orb, resnet18 or alexnet.")] = "auto",
    out: OutOption = None,
    name: Annotated[str | None, typer.Option(help="A name for the stored case.")] = None,
    model: Annotated[
        str | None, typer.Option(help="An embedding model's id or folder, in place of the default.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="A link scorer for auto, or AlexNet's weights.")] = None,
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
        show_case(case, files, out or (), as_json)


def show_case(case: Case, files: Sequence[ImageFile], out: Sequence[Path], as_json: bool) -> None:
    from phototrace.reports.graph_files import write_graph
    from phototrace_cli.graph_tree import print_graph

    for one in case.graph.skipped:
        warn_skipped(one)
    if as_json:
        print_json(case.to_dict())
    else:
        print_graph(case.graph)
        console.print(f"Stored as case {case.id}.")
    for path in out:
        write_graph(path, case.graph, files, case.name)
        errors.print(f"Wrote {plain(path.absolute())}")


cases = group("cases", "List, reopen and delete stored cases.", ANALYSE)


@cases.command("list")
def list_(limit: Annotated[int, typer.Option(min=1, max=10**9)] = 50, as_json: JsonOption = False) -> None:
    """The newest cases."""
    from phototrace_app.cases import list_cases

    found = list_cases(limit)
    if as_json:
        for one in found:
            print_json(one.model_dump(mode="json"))
    else:
        rows = (
            (x.id, f"{x.created_at.astimezone():%Y-%m-%d %H:%M}", x.name, x.method, x.images, x.links) for x in found
        )
        print_table(("Case", "Made", "Name", "Method", "Images", "Links"), rows)


@cases.command()
def show(case: CaseArgument, out: OutOption = None, as_json: JsonOption = False) -> None:
    """Print a stored case or write its report, from the stored copies of its images."""
    from phototrace_app.cases import case_files, load_case

    show_case(load_case(case), case_files(case) if out else [], out or (), as_json)


@cases.command()
def delete(case: CaseArgument) -> None:
    """Delete a case and the stored copies of its images. Your own files stay."""
    from phototrace_app.cases import delete_case

    delete_case(case)
    console.print(f"Deleted case {case}.")
