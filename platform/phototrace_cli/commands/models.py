"""`phototrace models`."""

from pathlib import Path
from typing import Annotated

import typer

from phototrace_cli.groups import RESEARCH, app
from phototrace_cli.output import JsonOption, console, plain, print_json, print_table
from phototrace_cli.training_options import best_score, made_at

Kind = Annotated[str, typer.Option(help="tae, densecap, edges or search.")]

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
        rows = [(x.id, "yes" if x.default else "", best_score(x.metrics), made_at(x.created_at)) for x in list_models()]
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

    chosen = next((model.id for model in list_models() if model.default and model.kind == kind), "the shipped one")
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
