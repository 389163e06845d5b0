"""`phototrace eval search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace_cli.commands.index import WorkersOption
from phototrace_cli.groups import evaluate
from phototrace_cli.output import JsonOption, console, print_json, print_table, progress_bars

if TYPE_CHECKING:
    from phototrace.evaluation.search import SearchFigures


@evaluate.command("search")
def evaluate_search(
    cases: Annotated[Path, typer.Argument(help="A folder of cases (images and truth.json each), or a NIST data set.")],
    distractors: Annotated[list[Path] | None, typer.Option(help="Unrelated images. May be repeated.")] = None,
    collection: Annotated[str | None, typer.Option(help="Index into this collection and keep it, for reruns.")] = None,
    every_image: Annotated[bool, typer.Option("--every-image", help="Search from every image of a case.")] = False,
    submission: Annotated[Path | None, typer.Option(help="Write a submission for NIST's filtering task here.")] = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hide labelled cases among distractors, search from each one's most edited image, and give the recall."""
    from phototrace_app.evaluating import eval_search

    with (
        progress_bars() as progress,
        eval_search.hidden_cases(
            cases, distractors or (), collection=collection, workers=workers, progress=progress
        ) as world,
    ):
        figures = eval_search.evaluate_search(world, every_image, submission, progress)
    if as_json:
        print_json(figures.model_dump(mode="json"))
    else:
        _print_figures(figures)


def _print_figures(figures: SearchFigures) -> None:
    rows = ((depth, str(recall), figures.donor_recall[depth]) for depth, recall in figures.recall.items())
    print_table(("Top", "Recall", "Donor recall"), rows, f"{figures.probes} probes, {figures.images} images")
    console.print(
        f"Missed at 100: {figures.missed} of {figures.wanted} images ({figures.donors} donors in all).\n"
        f"Unrelated: {figures.unrelated} of {figures.matches} matches ({figures.unrelated_share:.1%}).\n"
        f"Median search: {figures.median_seconds:.2f} s."
    )
