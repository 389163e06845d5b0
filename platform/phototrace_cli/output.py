"""What commands print: results on standard output, progress and warnings on standard error."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from phototrace.progress import Progress

if TYPE_CHECKING:
    from phototrace.images import Skipped

# Markup is off so that a file name or caption stays text.
console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON for programs to read.")]


def plain(text: object) -> str:
    """Control characters in a file name must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def print_json(document: Any) -> None:
    print(json.dumps(document, default=str), flush=True)


def warn(message: str) -> None:
    errors.print(plain(message), style="yellow")


def warn_skipped(skipped: Skipped) -> None:
    warn(f"skipped {skipped.file}: {skipped.reason}")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, title_justify="left")
    table.title = Text(plain(title)) if title else None
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console.print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else "\n".join(map(plain, str(value).split("\n")))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; in a log, a line at most every ten seconds."""
    import time

    from rich import progress as bars

    tasks: dict[str, bars.TaskID] = {}
    last_line = time.monotonic()
    columns = ("{task.description}", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    display = bars.Progress(
        *columns, console=errors, transient=True, redirect_stdout=False, disable=not errors.is_terminal
    )

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        if stage not in tasks:
            tasks[stage] = display.add_task(stage)
        display.update(tasks[stage], completed=done, total=total or None)
        if not errors.is_terminal and time.monotonic() - last_line > 10:
            last_line = time.monotonic()
            errors.print(f"{stage}: {done}" + (f" of {total}" if total else ""))

    with display:
        yield report
