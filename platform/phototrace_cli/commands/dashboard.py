"""`phototrace dashboard`."""

from typing import Annotated

import typer

from phototrace_cli.groups import RUN, app
from phototrace_cli.output import console


@app.command(rich_help_panel=RUN)
def dashboard(port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8501) -> None:
    """Work on cases, checks and rules, and look at results, in a browser on this machine."""
    from phototrace_dashboards.server import run_dashboard

    run_dashboard(port, lambda url: console.print(f"The dashboard is at {url} (Ctrl-C stops it)", soft_wrap=True))
