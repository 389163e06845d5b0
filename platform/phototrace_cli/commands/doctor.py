"""`phototrace doctor`."""

import typer

from phototrace_cli.groups import RUN, app
from phototrace_cli.output import JsonOption, console, plain, print_json


@app.command(rich_help_panel=RUN)
def doctor(as_json: JsonOption = False) -> None:
    """Say what works here, and how to mend the rest."""
    from phototrace_app.doctor import diagnose

    healthy = True
    for one in diagnose():
        healthy &= one.works
        if as_json:
            print_json(one.model_dump())
            continue
        console.print("ok     " if one.works else "FAILED ", style="green" if one.works else "red", end="")
        console.print(
            plain(f"{one.part}: {one.detail}") + (f"\n       {one.remedy}" if one.remedy else ""), soft_wrap=True
        )
    raise typer.Exit(not healthy)
