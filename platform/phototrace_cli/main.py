"""The entry point: gathers the commands and turns a user's error into one line."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from phototrace import PhototraceError, __version__
from phototrace_cli.groups import app
from phototrace_cli.output import errors, plain

# In the order that `--help` lists them.
COMMAND_MODULES = (
    "graph",
    "check",
    "index",
    "search",
    "train_search",
    "eval_search",
    "serve",
    "dashboard",
    "demo",
    "doctor",
    "backup",
    "rules",
    "train",
    "tune",
    "runs",
    "models",
    "edges",
    "densecap",
    "eval_graph",
    "eval_detect",
    "score",
)
for _name in COMMAND_MODULES:
    import_module(f"phototrace_cli.commands.{_name}")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"phototrace {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    # Collecting garbage during imports and at exit would cost a short command a tenth of its time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="phototrace")
    except (PhototraceError, OSError) as error:
        errors.print(f"error: {plain(error)}", style="red")
        sys.exit(1)
