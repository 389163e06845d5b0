"""Trying phototrace with no images of one's own."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.commands.graph import graph
from phototrace_cli.groups import RUN, app
from phototrace_cli.output import console, plain


@app.command(rich_help_panel=RUN)
def demo(
    folder: Annotated[Path, typer.Argument(help="Where the example and its report go.")] = Path("phototrace-demo"),
    full: Annotated[
        bool, typer.Option("--full", help="Also fill the dashboard with small real runs, which takes a few minutes.")
    ] = False,
) -> None:
    """Make an example case, build its graph and write its report."""
    from phototrace.example import write_demo

    write_demo(folder / "images")
    graph([folder / "images"], out=[folder / "report.html"], name="the example")
    console.print(f"Open the report: {plain((folder / 'report.html').absolute().as_uri())}", soft_wrap=True)
    if full:
        from phototrace_cli.full_demo import fill_dashboard

        fill_dashboard(folder)
        console.print("\nSee them all with: phototrace dashboard")
