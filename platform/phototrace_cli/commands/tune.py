"""`phototrace tune margins`."""

from typing import Annotated

import typer

from phototrace_cli.commands.runs import print_trials
from phototrace_cli.commands.train import Cases, Photos, Preset, RankBy
from phototrace_cli.groups import RESEARCH, group
from phototrace_cli.output import JsonOption, progress_bars, warn, warn_skipped
from phototrace_cli.training_options import ConfigFile, Fresh, Gpus, Storage, print_run

tune = group("tune", "Search for a model's best settings.", RESEARCH)


@tune.command("margins")
def margins(
    photos: Photos,
    trials: Annotated[int, typer.Option(min=1)] = 16,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps in a trial. Default: the preset's.")] = None,
    low: Annotated[float, typer.Option(help="The least that a margin may be.")] = 0.01,
    high: Annotated[float, typer.Option(help="The most that a margin may be.")] = 0.1,
    learning_rates: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="Search the learning rate too.")
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=0, help="Fresh seeds on which to set the winner against the defaults.")
    ] = 0,
    rank_by: RankBy = None,
    cases: Cases = None,
    preset: Preset = "compact",
    config: ConfigFile = None,
    seed: int | None = None,
    workers: Annotated[int, typer.Option(min=1, help="Data-parallel workers in each trial.")] = 1,
    cpus: Annotated[
        int | None, typer.Option(min=1, help="Cores for each worker. Default: one, or its GPU's share.")
    ] = None,
    gpus: Gpus = None,
    at_once: Annotated[int | None, typer.Option(min=1, help="Trials at a time. Default: as many as fit.")] = None,
    storage: Storage = None,
    fresh: Fresh = False,
    as_json: JsonOption = False,
) -> None:
    """Search mu1 > mu2 > mu3 with Ray Tune, Optuna and ASHA. After an interruption, the same command resumes."""
    from phototrace_training.config import changed, choose_config
    from phototrace_training.tae.config import PRESETS
    from phototrace_training.tae.space import Search

    chosen = choose_config(PRESETS, preset, config, steps=steps, rank_by=rank_by, cases=cases, seed=seed)
    ranges = {"low": low, "high": high, "learning_rates": learning_rates}
    search = changed(Search(), ranges | {"trials": trials, "repeats": repeats})

    from phototrace_app.runs import list_runs
    from phototrace_app.search_noise import judge_winner
    from phototrace_training.job import Job
    from phototrace_training.tae.search import search_margins

    with progress_bars() as progress:
        job = Job(workers, cpus, gpus, storage, fresh, progress=progress, on_skipped=warn_skipped)
        run = search_margins(photos, chosen, search, job, at_once)
    if as_json:
        warn(judge_winner(run, list_runs(search_id=run.id)))
    else:
        print_trials(run)
    print_run(run, as_json)
