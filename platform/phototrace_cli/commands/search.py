"""`phototrace search` and `phototrace investigate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phototrace.errors import InputError
from phototrace_cli.commands.index import CollectionOption
from phototrace_cli.groups import ANALYSE, app
from phototrace_cli.output import (
    JsonOption,
    console,
    errors,
    plain,
    print_json,
    print_table,
    progress_bars,
    warn,
)

if TYPE_CHECKING:
    from phototrace.retrieval.results import SearchResult

TopOption = Annotated[int, typer.Option(help="The most matches for an image.")]


@app.command(rich_help_panel=ANALYSE)
def search(
    images: Annotated[list[Path], typer.Argument(help="Images to search for, or folders of them.")],
    collection: CollectionOption = "default",
    top: TopOption = 100,
    as_json: JsonOption = False,
) -> None:
    """Find an image's other versions, its donors, and the composites made from it."""
    from phototrace_app.archive import search as searching

    searched = 0
    with progress_bars() as progress:
        for result in searching.search(images, collection, top, progress):
            searched += result.skipped is None
            if as_json:
                print_json(result.to_dict())
            else:
                _print_matches(result)
    if not searched:
        raise InputError("none of the files is a usable image")


def _print_matches(result: SearchResult) -> None:
    if result.skipped:
        warn(f"skipped {result.file}: {result.skipped}")
    elif not result.matches:
        console.print(plain(f"{result.file}: nothing found in {result.collection}, which does not make it authentic"))
    else:
        rows = (
            (match.score, match.relation, match.label, match.via and Path(match.via).name) for match in result.matches
        )
        print_table(("Score", "Relation", "File", "Found from"), rows, result.file)
        if result.more:
            warn("there may be more; raise --top")


@app.command(rich_help_panel=ANALYSE)
def investigate(
    image: Annotated[Path, typer.Argument(help="The suspect image.", dir_okay=False)],
    collection: CollectionOption = "default",
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The HTML report. Default: IMAGE's name.investigation.html, here."),
    ] = None,
    top: TopOption = 100,
    check: Annotated[bool, typer.Option(help="Run the common-sense check, which takes seconds an image.")] = True,
    most_checked: Annotated[int, typer.Option(min=1, help="The most images to check.")] = 12,
    captioner: Annotated[str | None, typer.Option(help="A captioner's hub name or folder.")] = None,
    rule_set: Annotated[str, typer.Option("--set", help="The rule set.")] = "default",
    paths: Annotated[bool, typer.Option("--paths", help="Name the matches' folders in the report.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Search, build the graph and check the content: one image's whole story, in one report."""
    from phototrace.commonsense.results import CheckOptions
    from phototrace.outputs import write_output
    from phototrace.reports.investigation_json import investigation_json
    from phototrace.reports.investigation_page import investigation_page
    from phototrace.reports.investigation_words import conclusion
    from phototrace_app.checking.captioning import choose_captioner
    from phototrace_app.investigate import investigate as run

    out = out or (None if as_json else Path(f"{image.name}.investigation.html"))
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is HTML, so {out} must end in .html")
    checking: dict[str, Any] = {
        "captioner": choose_captioner(captioner) if captioner else None,
        "options": CheckOptions(rule_set=rule_set),
    }
    with progress_bars() as progress:
        case = run(image, collection, top=top, check=check, most_checked=most_checked, progress=progress, **checking)
    if as_json:
        print_json(investigation_json(case))
    else:
        console.print("\n".join(map(plain, conclusion(case))), soft_wrap=True)
    if out:
        write_output(out, investigation_page(case, paths=paths))
        errors.print(plain(f"Wrote {out.absolute()}"))
