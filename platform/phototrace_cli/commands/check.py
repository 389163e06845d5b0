"""`phototrace check` and `phototrace calibrate`: whether images' content makes sense."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace_cli.groups import ANALYSE, RUN, app
from phototrace_cli.output import (
    JsonOption,
    console,
    errors,
    plain,
    print_json,
    print_table,
    progress_bars,
    warn_skipped,
)

if TYPE_CHECKING:
    from phototrace.commonsense.results import Check, Finding
    from phototrace.images import Skipped


class Mode(StrEnum):
    default = "default"
    paper = "paper"


def _rate(value: float) -> float:
    if not 0 < value < 1:
        raise typer.BadParameter("give a share between 0 and 1, as 0.05 for 5%")
    return value


Paths = Annotated[list[Path] | None, typer.Argument(help="Images, or folders of them.", show_default=False)]
CaptionsOption = Annotated[
    Path | None, typer.Option(help='In place of images: a file of JSON lines, each with "file" and "captions".')
]
SetOption = Annotated[str, typer.Option("--set", help="The rule set.")]
CaptionerOption = Annotated[
    str | None, typer.Option(help="densecap (it ships), a trained one's id or folder, or a vision-language model.")
]
RateOption = Annotated[
    float, typer.Option("--false-alarms", callback=_rate, help="The share of genuine photos that may be flagged.")
]


@app.command(rich_help_panel=ANALYSE)
def check(
    paths: Paths = None,
    captions: CaptionsOption = None,
    mode: Annotated[Mode, typer.Option(help="A calibrated score, or the paper's exact match.")] = Mode.default,
    k: Annotated[
        int | None, typer.Option("-k", min=1, help="Judge the top k captions. Default: all, or 3 in the paper's mode.")
    ] = None,
    nr_only: Annotated[bool, typer.Option("--nr-only", help="Leave out the Abnormal Rules.")] = False,
    rules_only: Annotated[
        bool, typer.Option("--rules-only", help="Leave out traces of pasting, and every model's opinion.")
    ] = False,
    false_alarms: RateOption = 0.05,
    rule_set: SetOption = "default",
    captioner: CaptionerOption = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report with annotated images.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Flag images whose content defies common sense. A flag means unusual content; a plausible forgery passes."""
    _one_input(paths, captions)
    from phototrace.commonsense.caption_files import read_captions
    from phototrace.commonsense.results import Check, CheckOptions, result_line
    from phototrace.outputs import protect_image, write_output
    from phototrace_app.checking import checks
    from phototrace_app.checking.captioning import choose_captioner

    if report:
        protect_image(report)
    options = CheckOptions(
        mode=mode.value,
        k=k,
        normal_only=nr_only,
        rules_only=rules_only,
        false_alarm_rate=false_alarms,
        rule_set=rule_set,
    )
    results = []
    with progress_bars() as progress:
        for result in (
            checks.check_captions(read_captions(captions), options, progress)
            if captions
            else checks.check_images(paths or [], options, choose_captioner(captioner), progress)
        ):
            results.append(result)
            if not isinstance(result, Check):
                warn_skipped(result)
            if as_json:
                print_json(result_line(result))
    if not any(isinstance(result, Check) for result in results):
        raise InputError("nothing could be judged")
    if not as_json:
        _print_checks(results)
    if report:
        write_output(report, checks.check_report(results))
        errors.print(plain(f"Report: {report}"))


def _one_input(paths: list[Path] | None, captions: Path | None) -> None:
    if bool(paths) == bool(captions):
        raise InputError("give either images or --captions FILE.jsonl")


def _print_checks(results: list[Check | Skipped]) -> None:
    from phototrace.commonsense.results import CAVEAT, Check

    checks = sorted((one for one in results if isinstance(one, Check)), key=lambda one: (not one.flagged, -one.score))
    rows = [(plain(one.file), one.score, one.verdict, "\n".join(_lines(one))) for one in checks]
    print_table(("File", "Score", "Content", "Findings"), rows)
    judged_by = f"rule set {checks[0].options.rule_set}, version {checks[0].rules_version}"
    console.print(f"{sum(one.flagged for one in checks)} of {len(checks)} flagged ({judged_by}). {CAVEAT}")


def _lines(check: Check) -> list[str]:
    cleared = (plain(f'cleared by your normal rule "{rule.text}"') for rule in check.cleared_by)
    return [*map(_describe, check.findings), *cleared]


def _describe(finding: Finding) -> str:
    box = finding.box and f" at {finding.box.x},{finding.box.y} ({finding.box.width}x{finding.box.height})"
    nearest = "; ".join(f"{rule.text} ({rule.count})" for rule in finding.nearest)
    lines = f'"{finding.statement}" {finding.explanation}', f"  caption{box or ''}: {finding.caption}"
    return "\n".join(map(plain, (*lines, *[f"  nearest normal: {nearest}"] * bool(nearest))))


@app.command(rich_help_panel=RUN)
def calibrate(
    paths: Paths = None,
    captions: CaptionsOption = None,
    rule_set: SetOption = "default",
    captioner: CaptionerOption = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the calibration that ships.")] = False,
) -> None:
    """Set the check's threshold on your own genuine photos, so that its false-alarm rate holds for photos like them."""
    from phototrace_app.checking import judging

    if reset:
        judging.reset_calibration(rule_set)
        console.print(f"{rule_set} uses the calibration that ships with phototrace.")
        return
    _one_input(paths, captions)
    from phototrace.commonsense.caption_files import read_captions
    from phototrace_app.checking.captioning import choose_captioner

    if captions:
        count, skipped = judging.calibrate(plain(captions.name), read_captions(captions), rule_set)
    else:
        with progress_bars() as progress:
            count, skipped = judging.calibrate_on_images(paths or [], choose_captioner(captioner), rule_set, progress)
    for one in skipped:
        warn_skipped(one)
    console.print(f"{rule_set} is calibrated on {count} genuine photos, for rates down to {1 / (count + 1):.2%}.")
