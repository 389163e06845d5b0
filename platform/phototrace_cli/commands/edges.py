"""Making edit histories and fitting the link scorer to them."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import synth
from phototrace_cli.output import console, progress_bars


@synth.command("cases")
def make(
    photos: Annotated[Path, typer.Argument(help="A folder of unrelated photos.")],
    out: Annotated[Path, typer.Argument(help="Where the cases go.")],
    cases: Annotated[int, typer.Option(min=1)] = 200,
    seed: int = 0,
    story: Annotated[str | None, typer.Option(help="Only family, composites, pair or strangers.")] = None,
    size: Annotated[int | None, typer.Option(min=2, help="Only families, of this many images.")] = None,
) -> None:
    """Make edit histories whose true links are known."""
    from phototrace_training.histories.cases import make_cases

    with progress_bars() as progress:
        make_cases(photos, out, cases, seed, story, size, progress)
    console.print(f"{cases} cases are in {out}")
