"""`phototrace eval graph`: the provenance paper's result tables, for any methods on any labelled cases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace_cli.groups import evaluate
from phototrace_cli.output import JsonOption, errors, plain, print_json, print_table, progress_bars, warn

if TYPE_CHECKING:
    from phototrace.evaluation.results import CaseFigures, Evaluation
    from phototrace.evaluation.summary import Summary

FAILURES_SHOWN = 5
Cases = Annotated[Path, typer.Argument(help="A folder of cases (images and truth.json each), or a NIST data set.")]
Weights = Annotated[list[str] | None, typer.Option(metavar="METHOD=FILE", help="A method's weights.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Cases at a time. Default: one for each core.")]
Gpus = Annotated[float, typer.Option(min=0, max=1, help="The share of a GPU that each case gets.")]


@evaluate.command("graph")
def graph(
    cases: Cases,
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", help="As `phototrace graph` takes it; repeat for more. Default: auto."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="An embedding model's id or folder, in place of the default.")
    ] = None,
    weights: Weights = None,
    end_to_end: Annotated[
        bool, typer.Option("--end-to-end", help="Give a method only what a search from each case's probe finds.")
    ] = False,
    distractors: Annotated[
        list[Path] | None, typer.Option(help="End to end: a folder of unrelated images to hide the cases among.")
    ] = None,
    collection: Annotated[str | None, typer.Option(help="End to end: index into this collection, and keep it.")] = None,
    top: Annotated[int, typer.Option(min=1, help="End to end: the most matches to build a graph from.")] = 100,
    workers: Workers = None,
    gpus: Gpus = 0,
    name: Annotated[str | None, typer.Option(help="The data set's name in the dashboards.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run every case again, as a new evaluation.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write each case's figures to this CSV file.")] = None,
    submission: Annotated[Path | None, typer.Option(help="Write a NIST submission for each method here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score graph methods on labelled cases, spread over Ray. A rerun skips the cases that are done."""
    from phototrace_app.evaluating import eval_graph
    from phototrace_app.models import find_model

    names = [word.strip() for given in method or ["auto"] for word in given.split(",")]
    methods = eval_graph.choose_methods(names, find_model(model), weights_by_method(weights or [], names))
    searched = eval_graph.EndToEnd(tuple(path.resolve() for path in distractors or ()), collection, top)
    with progress_bars() as progress:
        evaluations = eval_graph.evaluate_graphs(
            cases,
            methods,
            name=name,
            end_to_end=searched if end_to_end or distractors or collection else None,
            workers=workers,
            gpus=gpus,
            fresh=fresh,
            progress=progress,
        )
    results = [(evaluation, eval_graph.case_figures(evaluation)) for evaluation in evaluations]
    _print(results, as_json)
    if out:
        _write_csv(out, results)
    if submission:
        for evaluation in evaluations:
            table = eval_graph.export_submission(evaluation, submission / evaluation.method)
            errors.print(plain(f"Submission: {table}"))
    if broken := [evaluation.method for evaluation in evaluations if evaluation.failed == evaluation.cases]:
        raise InputError(f"every case failed under {', '.join(broken)}")


def weights_by_method(given: list[str], methods: list[str]) -> dict[str, Path]:
    files = {}
    for text in given:
        method, named, file = text.partition("=")
        if not named and len(methods) > 1:
            raise InputError(f"say which method {text} is for, as in --weights {methods[-1]}={text}")
        files[method if named else methods[0]] = Path(file if named else text)
    return files


def warn_failures(evaluation: Evaluation, cases: list[CaseFigures]) -> None:
    for failed in [case for case in cases if case.error][:FAILURES_SHOWN]:
        warn(f"{evaluation.method} failed on {failed.case}, which scores 0: {failed.error}")


def _print(results: list[tuple[Evaluation, list[CaseFigures]]], as_json: bool) -> None:
    for evaluation, cases in results:
        warn_failures(evaluation, cases)
        if as_json:
            print_json(evaluation.model_dump(mode="json") | {"results": [case.model_dump() for case in cases]})
    if not as_json:
        _print_tables([evaluation for evaluation, _ in results])


def _print_tables(evaluations: list[Evaluation]) -> None:
    first = evaluations[0]
    title = f"{first.dataset}, {first.cases} cases, {first.mode}: mean ± deviation, and the mean's 95% interval"
    scores = [(one.method, "undirected", *map(_cell, (one.vo, one.eo, one.veo))) for one in evaluations]
    scores += [
        (one.method, "directed", *map(_cell, (one.vo, one.directed_eo, one.directed_veo)))
        for one in evaluations
        if one.directed
    ]
    print_table(("Method", "Links", "VO", "EO", "VEO"), scores, title)
    costs = [
        (one.method, _cell(one.seconds), one.descriptor_length, megabytes(one.descriptor_bytes), one.failed)
        for one in evaluations
    ]
    print_table(("Method", "Seconds a case", "Descriptor length", "Disk size (MB)", "Failed"), costs)


def _cell(summary: Summary | None) -> str | None:
    if summary is None:
        return None
    return str(summary) if summary.low is None else f"{summary}\n{summary.low:.3f} to {summary.high:.3f}"


def megabytes(size: int | None) -> str | None:
    return None if size is None else f"{size / 1e6:,.1f}"


def _write_csv(path: Path, results: list[tuple[Evaluation, list[CaseFigures]]]) -> None:
    from phototrace.evaluation.results import CaseFigures
    from phototrace.outputs import write_output
    from phototrace.tables import to_csv

    rows = ((evaluation.method, *case.model_dump().values()) for evaluation, cases in results for case in cases)
    write_output(path, to_csv(("method", *CaseFigures.model_fields), rows))
