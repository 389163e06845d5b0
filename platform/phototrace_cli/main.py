"""The entry point: gathers the commands and turns a user's error into one line."""

import atexit
import gc
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from phototrace import PhototraceError, __version__
from phototrace_app.extras import how_to_install
from phototrace_cli import commands
from phototrace_cli.groups import app
from phototrace_cli.output import errors, plain

# `--help` lists commands in the order that their modules are imported.
FIRST = ("graph", "inspect", "check", "index", "search", "serve", "dashboard", "demo")
for _name in sorted(
    (module.name for module in iter_modules(commands.__path__)),
    key=lambda name: FIRST.index(name) if name in FIRST else len(FIRST),
):
    import_module(f"{commands.__name__}.{_name}")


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
    atexit.register(_skip_last_collection)
    try:
        app(prog_name="phototrace")
    except (PhototraceError, OSError) as error:
        _fail(error)
    except ModuleNotFoundError as error:
        if not (advice := how_to_install(error, *sys.argv[1:2])):
            raise
        _fail(advice)


def _fail(reason: object) -> None:
    errors.print(f"error: {plain(reason)}", style="red")
    sys.exit(1)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # It prints a line for each of its objects that is left at exit.
        gc.freeze()
