"""`phototrace index` and `phototrace collections`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace_cli.groups import ANALYSE, RUN, app, group
from phototrace_cli.output import (
    JsonOption,
    console,
    plain,
    print_json,
    print_table,
    progress_bars,
    warn,
    warn_skipped,
)

if TYPE_CHECKING:
    from phototrace.retrieval.results import IndexReport


SKIPPED_SHOWN = 100

CollectionOption = Annotated[str, typer.Option("--collection", "-c", help="The collection's name.")]
WorkersOption = Annotated[
    int | None, typer.Option(min=0, help="Ray workers for indexing; 0 for no Ray. Default: Ray from 2,000 new images.")
]


@app.command(rich_help_panel=ANALYSE)
def index(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images, or folders of them.", show_default=False)] = None,
    collection: CollectionOption = "default",
    remove: Annotated[bool, typer.Option("--remove", help="Forget these paths. The files are not touched.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Also forget missing files under these paths.")] = False,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add images to a collection. Run it again to resume, or to catch up with new and moved files."""
    from phototrace_app.archive import indexing

    if (remove or prune) and not paths:
        raise InputError("say which files or folders that applies to")
    with progress_bars() as progress:
        if remove:
            report = indexing.remove(paths or [], collection)
        else:
            report = indexing.index(paths or [], collection, prune=prune, workers=workers, progress=progress)
    _print_report(report, as_json)
    if report.skipped and not (report.added or report.unchanged or report.moved or report.missing):
        raise InputError("none of the files is a usable image")


def _print_report(report: IndexReport, as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump(mode="json"))
        return
    for skipped in report.skipped[:SKIPPED_SHOWN]:
        warn_skipped(skipped)
    if len(report.skipped) > SKIPPED_SHOWN:
        warn(f"skipped {len(report.skipped) - SKIPPED_SHOWN} more; --json lists them all")
    if report.rebuilt:
        warn("another search model had made this collection, so it was rebuilt with the default one")
    if report.missing:
        warn("missing files can still be found; if they are gone for good, run this again with --prune")
    console.print(plain(report.summary), soft_wrap=True)


collections = group("collections", "List or drop the collections that `index` has made.", RUN)


@collections.command("list")
def list_collections(as_json: JsonOption = False) -> None:
    """Each collection's size and model."""
    from phototrace_app.archive import indexing

    listed = indexing.list_collections()
    if as_json:
        for one in listed:
            print_json(one.model_dump(mode="json"))
    else:
        rows = ((one.name, one.images, one.files, one.model + " (rebuild it)" * (not one.current)) for one in listed)
        print_table(("Collection", "Images", "Files", "Model"), rows)


@collections.command()
def drop(name: str) -> None:
    """Delete a collection, with any images uploaded to it. Files on disk are not touched."""
    from phototrace_app.archive import indexing

    indexing.drop_collection(name)
    console.print(plain(f"Dropped {name}."))
