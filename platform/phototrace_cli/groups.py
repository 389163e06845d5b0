"""The command and the groups that several topics add to."""

import typer

app = typer.Typer(
    help="Image forensics: where an image came from, and whether its content makes sense.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ANALYSE, RUN, RESEARCH = "Analyse images", "Run and maintain", "Train and measure"


def group(name: str, summary: str, panel: str) -> typer.Typer:
    commands = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(commands, name=name, rich_help_panel=panel)
    return commands


train = group("train", "Train a model.", RESEARCH)
synth = group("synth", "Make labelled training and test data from a folder of photos.", RESEARCH)
evaluate = group("eval", "Measure quality on labelled data and store the results.", RESEARCH)
