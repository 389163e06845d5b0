"""Making edit histories and fitting the link scorer to them."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.commands.traces import Materials
from phototrace_cli.groups import synth, train
from phototrace_cli.output import console, print_table, progress_bars


@synth.command("cases")
def make(
    photos: Annotated[Path, typer.Argument(help="A folder of unrelated photos.")],
    out: Annotated[Path, typer.Argument(help="Where the cases go.")],
    cases: Annotated[int, typer.Option(min=1)] = 200,
    seed: int = 0,
    story: Annotated[
        str | None, typer.Option(help="Only family, composites, pair, chain, shots, siblings or strangers.")
    ] = None,
    size: Annotated[int | None, typer.Option(min=2, help="Only families, of this many images.")] = None,
    materials: Materials = None,
) -> None:
    """Make edit histories whose true links are known."""
    from phototrace_training.histories.cases import make_cases

    with progress_bars() as progress:
        make_cases(photos, out, cases, seed, story, size, materials, progress)
    console.print(f"{cases} cases are in {out}")


@train.command("edges")
def fit(
    cases: Annotated[list[Path], typer.Argument(help="Folders made by `phototrace synth cases`.")],
    out: Annotated[Path, typer.Option(help="The scorer's folder. Use it with `graph --weights`.")] = Path("edges"),
    members: Annotated[int, typer.Option(min=1, help="Networks to train and average.")] = 3,
    epochs: Annotated[int, typer.Option(min=1)] = 30,
    start: Annotated[
        Path | None, typer.Option(help="A scorer's folder to go on from, in place of random weights.")
    ] = None,
    credit: Annotated[str, typer.Option(help="Whose photos these are, for the model's card.")] = "",
    ablation: Annotated[bool, typer.Option("--ablation", help="Only show what each kind of evidence adds.")] = False,
) -> None:
    """Fit the link scorer of the `auto` method."""
    from phototrace_app import settings
    from phototrace_app.models import register_model
    from phototrace_training.edges.train import ablate, read_split, train_edges

    with progress_bars() as progress:
        split = read_split(cases, settings.home() / "cache" / "readings", progress=progress)
        if ablation:
            rows = [(kind, *scores.values()) for kind, scores in ablate(split, epochs, progress)]
            return print_table(("Left out", "EO", "Directed EO", "Loss"), rows)
        card = train_edges(split, out, members, epochs, credit, progress, start)
    register_model(out)
    scores = card.training["metrics"]
    return console.print(f"{card.id} is in {out}; held-out EO {scores['eo']:.3f}, directed {scores['directed_eo']:.3f}")
