"""`phototrace runs` and `phototrace models`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phototrace_cli.groups import RESEARCH, app
from phototrace_cli.output import JsonOption, console, plain, print_json, print_table, warn
from phototrace_cli.training_options import print_run

if TYPE_CHECKING:
    from phototrace_db.runs import Run

RUNS_SHOWN = 50
Kind = Annotated[str, typer.Option(help="tae or densecap.")]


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
        rows = [(x.id, x.kind, x.status, f"{x.step}/{x.steps}", _score(x.metrics), _when(x.created_at)) for x in found]
        print_table(("Run", "Kind", "Status", "Steps", "Result", "Started"), rows)
    else:
        console.print("There are no runs yet. `phototrace train tae PHOTOS` starts one.")


def _show(run: "Run", as_json: bool) -> None:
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


def print_trials(search: "Run") -> None:
    from phototrace_app.runs import list_runs

    measure, settings = search.config["rank_by"], ("mu1", "mu2", "mu3", "learning_rate")
    trials = sorted(list_runs(search_id=search.id), key=lambda trial: -trial.metrics.get(f"best_{measure}", -1))
    rows = [
        (x.id, x.status, x.step, *(f"{x.config[name]:.4g}" for name in settings), x.metrics.get(f"best_{measure}"))
        for x in trials
    ]
    print_table(("Run", "Status", "Steps", "mu1", "mu2", "mu3", "Rate", measure), rows)


def _score(metrics: dict[str, Any]) -> str | None:
    names = ("best_eo", "best_precision", "loss")
    return next((f"{name.removeprefix('best_')} {metrics[name]:.3f}" for name in names if name in metrics), None)


def _when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "shipped"


models = typer.Typer(help="List trained models, and choose the default.")
app.add_typer(models, name="models", rich_help_panel=RESEARCH)


@models.callback(invoke_without_command=True)
def _list(context: typer.Context, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        return
    from phototrace_app.models import list_models

    if as_json:
        for model in list_models():
            print_json(model.model_dump(mode="json"))
    else:
        rows = [(x.id, "yes" if x.default else "", _score(x.metrics), _when(x.created_at)) for x in list_models()]
        print_table(("Model", "Default", "Result", "Made"), rows)


@models.command()
def use(
    model: Annotated[str, typer.Argument(help="An id, a model's folder, or `shipped`.")], kind: Kind = "tae"
) -> None:
    """Make a model the default."""
    from phototrace_app.models import use_model

    _print_default(use_model(model, kind))


@models.command()
def back(kind: Kind = "tae") -> None:
    """Go back to the default before this one."""
    from phototrace_app.models import use_previous_model

    use_previous_model(kind)
    _print_default(kind)


def _print_default(kind: str) -> None:
    from phototrace_app.models import list_models

    chosen = next((model.id for model in list_models() if model.default and model.kind == kind), "none")
    console.print(plain(f"The default {kind} model is now {chosen}"))


@models.command()
def export(model: str, folder: Path) -> None:
    """Write a stored model to a folder, for the library or another installation."""
    from phototrace_app.models import export_model

    export_model(model, folder)
    console.print(plain(f"{model} is in {folder}"))


@models.command()
def remove(model: str) -> None:
    """Delete a stored model. Results that it made keep its name."""
    from phototrace_app.models import remove_model

    remove_model(model)
    console.print(plain(f"{model} is removed"))
