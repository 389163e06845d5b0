"""`phototrace eval list` and `eval remove`."""

from typing import Annotated, Any, Literal

import typer

from phototrace_cli.groups import evaluate
from phototrace_cli.output import JsonOption, console, print_json, print_table
from phototrace_cli.training_options import made_at


@evaluate.command("list")
def list_all(as_json: JsonOption = False) -> None:
    """List the stored evaluations of graph methods and of the check."""
    from phototrace_app.database import transaction
    from phototrace_db.detections import list_detections
    from phototrace_db.graph_evaluations import list_evaluations

    with transaction() as session:
        graphs, checks = list_evaluations(session), list_detections(session)
    rows: list[tuple[str, Any, str]] = [
        ("graph", x, f"{x.method}, {x.mode}, {x.done} of {x.cases} cases") for x in graphs
    ]
    rows += [("detect", x, f"{x.forged + x.genuine} images, for {x.false_alarm_rate:.1%} false alarms") for x in checks]
    if as_json:
        for kind, one, _ in rows:
            print_json({"kind": kind} | one.model_dump(mode="json"))
    elif lines := [(kind, x.id, x.dataset, words, made_at(x.created_at)) for kind, x, words in rows]:
        print_table(("Kind", "Id", "Data set", "Run", "Made"), lines)
    else:
        console.print("There are no evaluations yet. `phototrace eval graph CASES` makes one.")


@evaluate.command()
def remove(
    kind: Annotated[Literal["graph", "detect"], typer.Argument(help="The command that made them.")],
    ids: Annotated[list[int], typer.Argument(min=1, max=2**31 - 1, help="As `phototrace eval list` gives them.")],
) -> None:
    """Delete stored evaluations. The images that they were made from are not touched."""
    from phototrace_app.database import transaction
    from phototrace_db.detections import delete_detection
    from phototrace_db.graph_evaluations import delete_evaluation

    with transaction() as session:
        for one in dict.fromkeys(ids):
            (delete_evaluation if kind == "graph" else delete_detection)(session, one)
    console.print(f"Removed {', '.join(map(str, dict.fromkeys(ids)))}.")
