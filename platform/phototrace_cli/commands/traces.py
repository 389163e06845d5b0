"""Preparing what forgeries are made from, and teaching the traces head to see them."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import synth, train
from phototrace_cli.output import JsonOption, console, progress_bars, warn_skipped
from phototrace_cli.training_options import ConfigFile, Cpus, Fresh, Gpus, Steps, Storage, Workers, print_run

Photos = Annotated[Path, typer.Argument(help="A folder of unrelated photos.")]
Materials = Annotated[Path | None, typer.Option(help="What `synth materials` made of the photos.")]


@synth.command("materials")
def materials(
    photos: Photos,
    boxes: Annotated[Path, typer.Argument(help="A JSON line a photo: `file`, and `boxes` with COCO's `bbox`.")],
    out: Annotated[Path, typer.Argument(help="Where they go.")],
    copies: Annotated[int, typer.Option(min=0, help="Redrawn copies of each photo. Slow without a GPU.")] = 4,
) -> None:
    """Outline the objects in photos and draw the photos anew, for more lifelike forgeries to learn from."""
    from phototrace_training.edits.prepare_materials import prepare_materials

    with progress_bars() as progress:
        count = prepare_materials(photos, boxes, out, copies, progress)
    console.print(f"Materials for {count} photos are in {out}")


@train.command("traces")
def traces(
    photos: Photos,
    materials: Materials = None,
    config: ConfigFile = None,
    steps: Steps = None,
    workers: Workers = 1,
    cpus: Cpus = None,
    gpus: Gpus = None,
    storage: Storage = None,
    fresh: Fresh = False,
    credit: Annotated[str | None, typer.Option(help="Whose photos these are, for the model's card.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Train the head that sees pastes and fills, with Ray Train. After an interruption, the same command resumes."""
    from phototrace_training.config import choose_config
    from phototrace_training.job import Job
    from phototrace_training.traces.train import TracesConfig, train_traces

    chosen = choose_config({"": TracesConfig()}, "", config, steps=steps)
    notes = {"command": shlex.join(["phototrace", *sys.argv[1:]]), "credit": credit}
    with progress_bars() as progress:
        job = Job(workers, cpus, gpus, storage, fresh, notes, progress, warn_skipped)
        run = train_traces(photos, materials, chosen, job)
    print_run(run, as_json)
