"""`phototrace cases`: reopening stored cases, and working on them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from phototrace_cli.commands.graph import OutOption, PathsOption, show_case
from phototrace_cli.groups import ANALYSE, group
from phototrace_cli.output import JsonOption, console, plain, print_json, print_table, progress_bars

CaseArgument = Annotated[int, typer.Argument(help="The case's number.")]
ImageArgument = Annotated[str, typer.Argument(help="An image's name in the case, or its SHA-256.")]

cases = group("cases", "Reopen stored cases, add to them, and decide their links.", ANALYSE)


@cases.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=10**9)] = 50,
    name: Annotated[str, typer.Option(help="Any part of a name, whatever its case and accents.")] = "",
    as_json: JsonOption = False,
) -> None:
    """The newest cases."""
    from phototrace_app.cases import list_cases

    found = list_cases(limit, name)
    if as_json:
        for one in found:
            print_json(one.model_dump(mode="json"))
    else:
        rows = (
            (x.id, f"{x.created_at.astimezone():%Y-%m-%d %H:%M}", x.name, x.method, x.images, x.links) for x in found
        )
        print_table(("Case", "Made", "Name", "Method", "Images", "Links"), rows)


@cases.command()
def show(case: CaseArgument, out: OutOption = None, paths: PathsOption = False, as_json: JsonOption = False) -> None:
    """Print a stored case or write its report, from the stored copies of its images."""
    from phototrace_app.cases import case_files, load_case

    show_case(load_case(case), as_json, out or (), case_files(case) if out else [], paths)


@cases.command()
def add(
    case: CaseArgument,
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    as_json: JsonOption = False,
) -> None:
    """Add images. Decisions and sightings stay."""
    from phototrace_app.casework import add_images

    with progress_bars() as progress:
        grown = add_images(case, paths, progress)
    show_case(grown, as_json)


@cases.command()
def remove(
    case: CaseArgument,
    images: Annotated[list[str], typer.Argument(help="Their names in the case.")],
    as_json: JsonOption = False,
) -> None:
    """Take images out, with the decisions and sightings about them."""
    from phototrace_app.casework import remove_images

    show_case(remove_images(case, images), as_json)


@cases.command()
def rename(case: CaseArgument, name: str) -> None:
    """Give a case another name."""
    from phototrace_app.casework import rename_case

    console.print(plain(f"Case {case} is now named {rename_case(case, name).name}."))


@cases.command()
def seen(
    case: CaseArgument,
    image: ImageArgument,
    first_seen: Annotated[str | None, typer.Option("--at", help="As 2024-03-01 or 2024-03-01 14:30+01:00.")] = None,
    address: Annotated[str | None, typer.Option(help="Where it was seen. It is never fetched.")] = None,
    note: str | None = None,
    as_json: JsonOption = False,
) -> None:
    """Record where and when an image was first seen. An empty value clears what was there."""
    from phototrace.provenance.sightings import Sighting
    from phototrace_app.casework import set_sightings

    given = {"first_seen": first_seen, "address": address, "note": note}
    sighting = Sighting(file=image, **{name: value for name, value in given.items() if value is not None})
    show_case(set_sightings(case, [sighting]), as_json)


@cases.command()
def sightings(
    case: CaseArgument,
    table: Annotated[Path, typer.Argument(help="A CSV file: file, and any of address, first seen and note.")],
    as_json: JsonOption = False,
) -> None:
    """Read many images' sightings from a spreadsheet."""
    from phototrace.provenance.sightings import read_sightings
    from phototrace_app.casework import set_sightings

    show_case(set_sightings(case, read_sightings(table)), as_json)


@cases.command()
def decide(
    case: CaseArgument,
    verdict: Annotated[
        Literal["confirm", "reject", "reverse", "draw", "order"],
        typer.Argument(help="`order` makes it binding that SOURCE is earlier than TARGET."),
    ],
    source: ImageArgument,
    target: ImageArgument,
    note: Annotated[str, typer.Option(help="Why. It goes into the report.")] = "",
    kind: Annotated[Literal["edit", "donor"] | None, typer.Option(help="Of a link that you draw.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Confirm, reject, reverse or draw the link from SOURCE to TARGET, and solve the graph again."""
    from phototrace_app import casework

    show_case(casework.decide(case, source, target, verdict=verdict, note=note, kind=kind), as_json)


@cases.command()
def undo(case: CaseArgument, as_json: JsonOption = False) -> None:
    """Take back the latest decision."""
    from phototrace_app.casework import undo_decision

    show_case(undo_decision(case), as_json)


@cases.command()
def delete(case: CaseArgument) -> None:
    """Delete a case and the stored copies of its images. Your own files stay."""
    from phototrace_app.cases import delete_case

    delete_case(case)
    console.print(f"Deleted case {case}.")
