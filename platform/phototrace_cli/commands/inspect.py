"""`phototrace inspect`: one image alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phototrace.errors import InputError
from phototrace_cli.groups import ANALYSE, app
from phototrace_cli.output import JsonOption, console, errors, plain, print_json, progress_bars, warn_skipped

if TYPE_CHECKING:
    from phototrace.investigation.inspection import Inspection

LONGEST_LINE = 300


@app.command(rich_help_panel=ANALYSE)
def inspect(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.", show_default=False)],
    trust: Annotated[
        Path | None, typer.Option(help="A trust list for Content Credentials: certificates in PEM.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report with the regions and every tag.")] = None,
    as_json: JsonOption = False,
) -> None:
    """One image alone: what its file claims, and where its pixels look cloned, pasted or filled."""
    from phototrace.images import Skipped, find_images
    from phototrace.images.claims.credentials import read_trust_list
    from phototrace.investigation.inspection import inspect_files, result_json
    from phototrace.outputs import protect_image, write_output
    from phototrace.reports.inspection_page import inspection_page
    from phototrace.reports.inspection_words import CAVEAT

    if report:
        protect_image(report)
    results, inspected = [], 0
    with progress_bars() as progress:
        for result in inspect_files(find_images(paths), read_trust_list(trust), progress):
            results += [result] if report else []
            if as_json:
                print_json(result_json(result))
            if isinstance(result, Skipped):
                warn_skipped(result)
                continue
            inspected += 1
            if not as_json:
                _print(result)
    if not inspected:
        raise InputError("none of the files is a usable image")
    if not as_json:
        console.print(CAVEAT, soft_wrap=True)
    if report:
        write_output(report, inspection_page(results))
        errors.print(plain(f"Report: {report}"))


def _print(one: Inspection) -> None:
    from phototrace.images import Box
    from phototrace.reports import inspection_words as words

    regions = []
    for region in one.regions:
        xs, ys = zip(*region.outline, strict=True)
        box, pair = Box.from_corners(min(xs), min(ys), max(xs), max(ys)), f" (pair {region.pair})" * bool(region.pair)
        regions.append(f"  {region.kind}{pair}: {box.width}x{box.height} at {box.x},{box.y}")
    sections = {
        "What the pixels show": [*words.pixel_sentences(one), *regions, *words.preview_sentences(one)],
        "What the file claims": [
            *words.claim_sentences(one.claims),
            *("  " * depth + line for depth, line, _ in words.ingredient_lines(one.claims.credentials)),
            *(f"{topic.capitalize()}: {'; '.join(values)}" for topic, values in one.claims.highlights.items()),
        ],
    }
    console.print(plain("; ".join([f"{one.file}: {one.format}, {one.width}x{one.height}", *one.notes])), style="bold")
    for title, lines in sections.items():
        console.print(f"  {title}", style="cyan")
        for line in lines:
            console.print(plain(f"    {line[:LONGEST_LINE]}{'…' * (len(line) > LONGEST_LINE)}"), soft_wrap=True)
    console.print()
