"""`phototrace families`."""

from pathlib import PurePath
from typing import Annotated

import typer

from phototrace.errors import NotFoundError
from phototrace_cli.commands.graph import show_case
from phototrace_cli.commands.index import CollectionOption
from phototrace_cli.groups import ANALYSE, app
from phototrace_cli.output import JsonOption, console, print_json, print_table, progress_bars

FAMILIES_SHOWN = 50
FILES_SHOWN = 3


@app.command(rich_help_panel=ANALYSE)
def families(
    collection: CollectionOption = "default",
    min_files: Annotated[int, typer.Option(min=1, help="Leave out smaller families.")] = 2,
    graph: Annotated[int | None, typer.Option(min=1, help="Build and store the graph of this family.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Ray workers; 0 for no Ray. Default: Ray from 10,000 new images.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Sort a collection into families, the versions of one photo, largest first. Run it again to resume."""
    from phototrace.text import counted
    from phototrace_app.archive.families import family_case, list_families, sort_families

    with progress_bars() as progress:
        sort_families(collection, workers, progress)
        found = list_families(collection, min_files)
        if graph and graph > len(found):
            raise NotFoundError(f"there is no family {graph}; the collection has {len(found)}")
        case = family_case(found[graph - 1], progress) if graph else None
    if case:
        show_case(case, as_json)
    elif as_json:
        for number, family in enumerate(found, 1):
            print_json(family.to_dict(number))
    elif found:
        names = (", ".join(PurePath(file).name for file in one.files[:FILES_SHOWN]) for one in found)
        rows = zip(range(1, FAMILIES_SHOWN + 1), (len(one.files) for one in found), names, strict=False)
        print_table(("Family", "Files", "Among them"), rows)
        more = f"The largest {FAMILIES_SHOWN} of {len(found):,}. " * (len(found) > FAMILIES_SHOWN)
        console.print(f"{more}--json lists every file, and --graph N builds a family's graph.")
    else:
        console.print(f"No family of {counted(min_files, 'file')} or more was found.")
