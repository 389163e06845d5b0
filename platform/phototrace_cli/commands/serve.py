"""`phototrace serve`: the HTTP API."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import RUN, app
from phototrace_cli.output import console, errors


@app.command(rich_help_panel=RUN)
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Anything but loopback needs a token in PHOTOTRACE_TOKEN.")] = "127.0.0.1",
    config: Annotated[Path | None, typer.Option(help="A YAML file of replicas, CPUs and GPUs by service.")] = None,
) -> None:
    """Serve graphs, checks, search and embeddings over HTTP, on Ray Serve."""
    from phototrace_serving.config import read_changes
    from phototrace_serving.server import run_server

    changes = read_changes(config) if config else {}
    errors.print("Starting the services...")
    run_server(host, port, changes, lambda url: console.print(f"Serving at {url} (docs: {url}/docs)", soft_wrap=True))
