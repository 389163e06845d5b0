"""`phototrace forget` and `phototrace checks`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace_cli.groups import RUN, app, group
from phototrace_cli.output import JsonOption, console, errors, plain, print_json, print_table

if TYPE_CHECKING:
    from phototrace_app.erasure import HeldImage


@app.command(rich_help_panel=RUN)
def forget(
    images: Annotated[list[str], typer.Argument(help="Files, folders of them, or SHA-256 hashes.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase without asking.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List where images are held, then erase them and all that was derived from them. Your own files stay."""
    from phototrace_app.erasure import find_image, forget_image, hashes_of

    names, output = hashes_of(images), errors if as_json else console
    held = [find_image(sha256) for sha256 in names]
    for one in held:
        output.print(plain(f"{names[one.sha256]} is {'held in:' if one.places else 'not held.'}"), soft_wrap=True)
        for place in one.places:
            output.print(plain(f"  {place}"), soft_wrap=True)
    if not yes and any(one.places for one in held):
        if not sys.stdin.isatty():
            raise InputError("nothing was erased; add --yes to erase")
        typer.confirm("Erase? This cannot be undone", abort=True, err=True)
    for one in held:
        _print_erased(names[one.sha256], forget_image(one.sha256), as_json)


def _print_erased(name: str, erased: HeldImage, as_json: bool) -> None:
    if as_json:
        print_json({"file": name} | erased.model_dump())
    elif erased.places:
        console.print(plain("; ".join([f"Erased {name}", *erased.outcomes]) + "."), soft_wrap=True)


checks = group("checks", "List and delete stored checks.", RUN)


@checks.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=10**9)] = 50,
    name: Annotated[str, typer.Option(help="Part of the file's name.")] = "",
    as_json: JsonOption = False,
) -> None:
    """The newest checks."""
    from phototrace_app.database import transaction
    from phototrace_db.checks import list_checks

    with transaction() as session:
        found = list_checks(session, None, name, limit, 0)
    if as_json:
        for one in found:
            print_json(one.model_dump(mode="json"))
    else:
        rows = (
            (x.id, f"{x.created_at.astimezone():%Y-%m-%d %H:%M}", x.file, x.score, "yes" * x.flagged) for x in found
        )
        print_table(("Check", "Made", "File", "Score", "Flagged"), rows)


@checks.command()
def delete(numbers: Annotated[list[int], typer.Argument(help="The checks' numbers.")]) -> None:
    """Delete checks. An image's stored picture and captions go with its last check."""
    from phototrace_app.database import transaction
    from phototrace_db.checks import delete_check

    with transaction() as session:
        for number in set(numbers):
            delete_check(session, number)
    console.print(f"Deleted check {', '.join(map(str, numbers))}.")
