"""`phototrace eval paper`: the provenance paper's Table 2, on any labelled cases."""

from importlib.util import find_spec
from typing import Annotated

import typer

from phototrace_cli.commands.eval_graph import (
    Cases,
    Gpus,
    Weights,
    Workers,
    megabytes,
    warn_failures,
    weights_by_method,
)
from phototrace_cli.groups import evaluate
from phototrace_cli.output import JsonOption, print_json, print_table, progress_bars, warn

METHODS = {
    "surf": ("SURF", "handcrafted"),
    "delf": ("DELF", "learned"),
    "deepmatching": ("DeepMatching", "handcrafted"),
    "alexnet": ("AlexNet", "learned"),
    "resnet18": ("ResNet-18", "learned"),
    "tae": ("TAE", "learned"),
}


@evaluate.command("paper")
def paper(
    cases: Cases,
    also: Annotated[list[str] | None, typer.Option("--method", "-m", help="A further row, such as auto.")] = None,
    weights: Weights = None,
    workers: Workers = None,
    gpus: Gpus = 0,
    as_json: JsonOption = False,
) -> None:
    """Print the provenance paper's table for these cases, with every one of its methods that can run here."""
    from phototrace_app.evaluating import eval_graph
    from phototrace_app.models import default_model

    files = weights_by_method(weights or [], list(METHODS))
    warn("LIFT is left out: phototrace has neither its network nor its weights.")
    names = [*METHODS, *(also or ())]
    if not find_spec("mahotas"):
        warn("SURF is left out: it is patented. If you may use it, install the `surf` extra.")
        names.remove("surf")
    if "alexnet" not in files:
        warn("AlexNet is left out: give torchvision's weights, saved as safetensors, with --weights alexnet=FILE.")
        names.remove("alexnet")
    methods = eval_graph.choose_methods(names, default_model(), files)
    with progress_bars() as progress:
        evaluations = eval_graph.evaluate_graphs(cases, methods, workers=workers, gpus=gpus, progress=progress)
    for one in evaluations:
        warn_failures(one, eval_graph.case_figures(one))
        if as_json:
            print_json(one.model_dump(mode="json"))
    if not as_json:
        rows = [
            (
                *METHODS.get(x.method, (x.method, "")),
                *(x.descriptor_length, megabytes(x.descriptor_bytes)),
                *(score and f"{score.mean:.2f}\n±{score.deviation or 0:.2f}" for score in (x.vo, x.eo, x.veo)),
            )
            for x in evaluations
        ]
        title = f"{evaluations[0].dataset}, {evaluations[0].cases} cases, undirected: mean ± deviation"
        print_table(("Method", "Type", "Length", "MB", "VO", "EO", "VEO"), rows, title)
