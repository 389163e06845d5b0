"""Options and output that the training commands share."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phototrace_cli.output import console, print_json

if TYPE_CHECKING:
    from phototrace_db.runs import Run

Workers = Annotated[int, typer.Option(min=1, help="Data-parallel workers.")]
Cpus = Annotated[int | None, typer.Option(min=1, help="Cores for each worker. Default: its share of the cluster.")]
Gpus = Annotated[float | None, typer.Option(min=0, max=1, help="GPUs for each worker. Default: one, if there are any.")]
Storage = Annotated[Path | None, typer.Option(help="A folder for checkpoints that every node can reach.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Start anew, where an interrupted run would be resumed.")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML or JSON file of settings.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Training steps. Default: the preset's.")]


def print_run(run: Run, as_json: bool) -> None:
    if as_json:
        print_json(run.model_dump(mode="json"))
        return
    console.print(f"Run {run.id} {run.status}: {_describe(run.metrics)}".removesuffix(": "), soft_wrap=True)
    if run.model_id:
        console.print(f"To make its model the default: phototrace models use {run.model_id}", soft_wrap=True)


def _describe(metrics: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in sorted(metrics.items()))


def best_score(metrics: dict[str, Any]) -> str | None:
    names = ("best_eo", "best_precision", "loss")
    return next((f"{name.removeprefix('best_')} {metrics[name]:.3f}" for name in names if name in metrics), None)


def made_at(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "shipped"
