"""`phototrace runs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from phototrace_cli.groups import RESEARCH, app
from phototrace_cli.output import JsonOption, console, plain, print_json, print_table, warn
from phototrace_cli.training_options import best_score, made_at, print_run

if TYPE_CHECKING:
    from phototrace_db.runs import Run

RUNS_SHOWN = 50


@app.command("runs", rich_help_panel=RESEARCH)
def runs(
    run: Annotated[int | None, typer.Argument(help="Show this run's curve, or this search's trials.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Default: 50 in a table, and all as JSON.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List training runs, searches and trials, newest first."""
    from phototrace_app.runs import get_run, list_runs

    if run is not None:
        _show(get_run(run), as_json)
    elif as_json:
        for one in list_runs(limit):
            print_json(one.model_dump(mode="json"))
    elif found := list_runs(limit or RUNS_SHOWN):
        rows = [
            (x.id, x.kind, x.status, f"{x.step}/{x.steps}", best_score(x.metrics), made_at(x.created_at)) for x in found
        ]
        print_table(("Run", "Kind", "Status", "Steps", "Result", "Started"), rows)
    else:
        console.print("There are no runs yet. `phototrace train tae PHOTOS` starts one.")


def _show(run: Run, as_json: bool) -> None:
    from phototrace_app.runs import get_curve

    curve = get_curve(run.id)
    if as_json:
        print_json(run.model_dump(mode="json") | {"curve": curve})
        return
    if run.kind == "search":
        print_trials(run)
    elif curve:
        names = list(curve[-1])
        print_table([name.replace("_", " ") for name in names], ([f"{x[name]:.6g}" for name in names] for x in curve))
    console.print(plain(", ".join(f"{name} = {value}" for name, value in run.config.items())))
    print_run(run, as_json)
    if run.error:
        warn(run.error)


def print_trials(search: Run) -> None:
    from phototrace_app.runs import list_runs
    from phototrace_app.search_noise import judge_winner

    measure, settings = search.config["rank_by"], ("mu1", "mu2", "mu3", "learning_rate")
    trials = sorted(list_runs(search_id=search.id), key=lambda trial: -trial.metrics.get(f"best_{measure}", -1))
    rows = [
        (x.id, x.status, x.step, *(f"{x.config[name]:.4g}" for name in settings), x.metrics.get(f"best_{measure}"))
        for x in trials
    ]
    print_table(("Run", "Status", "Steps", "mu1", "mu2", "mu3", "Rate", measure), rows)
    if "best_trial" in search.metrics:
        console.print(judge_winner(search, trials))
