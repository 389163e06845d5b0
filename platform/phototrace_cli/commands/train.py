"""`phototrace train tae` and `train delf`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import train
from phototrace_cli.output import JsonOption, console, plain, progress_bars, warn_skipped
from phototrace_cli.training_options import ConfigFile, Cpus, Fresh, Gpus, Steps, Storage, Workers, print_run

Photos = Annotated[Path, typer.Argument(help="A folder of unrelated photos.")]
Preset = Annotated[str, typer.Option(help="compact, or paper for the Table 1 network and the paper's recipe.")]
Cases = Annotated[Path | None, typer.Option(help="Labelled cases on which each validation measures edge overlap.")]
RankBy = Annotated[str | None, typer.Option(help="precision (the default), or eo, which needs --cases.")]
Margin = Annotated[float | None, typer.Option(help="A margin of the loss; mu1 > mu2 > mu3.")]


@train.command("tae")
def tae(
    photos: Photos,
    preset: Preset = "compact",
    config: ConfigFile = None,
    steps: Steps = None,
    mu1: Margin = None,
    mu2: Margin = None,
    mu3: Margin = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    cases: Cases = None,
    rank_by: RankBy = None,
    workers: Workers = 1,
    cpus: Cpus = None,
    gpus: Gpus = None,
    storage: Storage = None,
    fresh: Fresh = False,
    credit: Annotated[str | None, typer.Option(help="Whose photos these are, for the model's card.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Train transformation-aware embeddings with Ray Train. After an interruption, the same command resumes."""
    from phototrace_training.config import choose_config
    from phototrace_training.tae.config import PRESETS

    margins = {"mu1": mu1, "mu2": mu2, "mu3": mu3}
    others = {"steps": steps, "learning_rate": learning_rate, "seed": seed, "cases": cases, "rank_by": rank_by}
    chosen = choose_config(PRESETS, preset, config, **margins, **others)

    from phototrace_training.job import Job
    from phototrace_training.tae.train import train_tae

    notes = {"command": shlex.join(["phototrace", *sys.argv[1:]]), "credit": credit}
    with progress_bars() as progress:
        run = train_tae(photos, chosen, Job(workers, cpus, gpus, storage, fresh, notes, progress, warn_skipped))
    print_run(run, as_json)


@train.command("delf")
def delf(
    photos: Photos,
    out: Annotated[Path, typer.Argument(help="The safetensors file to write, for --weights.")],
    steps: Annotated[int, typer.Option(min=1)] = 300,
    credit: Annotated[str, typer.Option(help="Whose photos these are, kept in the file.")] = "",
) -> None:
    """Learn the attention and PCA of the DELF baseline."""
    from phototrace_training.delf import train_delf

    with progress_bars() as progress:
        train_delf(photos, out, steps, credit, warn_skipped, progress)
    console.print(plain(f"Wrote {out}"))
