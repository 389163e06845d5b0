"""`phototrace eval detect`: the semantics paper's result tables, on any forged and genuine images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace_cli.commands.check import CaptionerOption, RateOption, SetOption
from phototrace_cli.groups import evaluate
from phototrace_cli.output import JsonOption, print_json, print_table, progress_bars, warn

if TYPE_CHECKING:
    from phototrace.evaluation.detection import CheckEvaluation

FAILURES_SHOWN = 5


@evaluate.command("detect")
def detect(
    forged: Annotated[Path, typer.Argument(help="A folder of forged images, or a .jsonl file of their captions.")],
    genuine: Annotated[Path, typer.Argument(help="The same for genuine images.")],
    captioner: CaptionerOption = None,
    rule_set: SetOption = "default",
    false_alarms: RateOption = 0.05,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Captioners at a time. Default: one for each core.")
    ] = None,
    gpus: Annotated[float, typer.Option(min=0, max=1, help="The share of a GPU that each captioner gets.")] = 0,
    name: Annotated[str | None, typer.Option(help="The data set's name in the dashboards.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score the check by mode, k and kind of rule, spread over Ray. A rerun captions only what is new."""
    from phototrace_app.evaluating.eval_detect import detection_images, evaluate_detection

    with progress_bars() as progress:
        detection = evaluate_detection(
            forged,
            genuine,
            captioner=captioner,
            rule_set=rule_set,
            false_alarm_rate=false_alarms,
            name=name,
            workers=workers,
            gpus=gpus,
            progress=progress,
        )
    images = detection_images(detection.id or 0)
    for failed in [image for image in images if image.error][:FAILURES_SHOWN]:
        warn(f"{failed.file} counts as wrongly judged: {failed.error}")
    if as_json:
        print_json(detection.model_dump(mode="json") | {"images": [one.model_dump(mode="json") for one in images]})
    else:
        print_detection(detection)


def print_detection(detection: CheckEvaluation) -> None:
    counts = f"{detection.forged} forged, {detection.genuine} genuine, {detection.failed} failed"
    columns = "Rules", "k", "True positives", "False alarms", "Accuracy", "AUC"
    for mode in ("default", "paper"):
        rows = [
            (one.variant.rules, one.variant.k or "all", one.true_positive_rate, one.false_alarms, one.accuracy, one.auc)
            for one in detection.figures
            if one.variant.mode == mode
        ]
        print_table(columns, rows, f"{detection.dataset} ({counts}), {mode} mode, with 95% intervals")
