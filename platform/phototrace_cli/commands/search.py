"""`phototrace index`, `search` and `investigate`, and the commands that train and measure the search."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phototrace.errors import InputError
from phototrace_cli.groups import ANALYSE, RUN, app, evaluate, group, train
from phototrace_cli.output import JsonOption, console, errors, plain, print_json, print_table, progress_bars, warn

if TYPE_CHECKING:
    from phototrace.evaluation.search import SearchFigures
    from phototrace.search.results import IndexReport, SearchResult

SKIPPED_SHOWN = 100

CollectionOption = Annotated[str, typer.Option("--collection", "-c", help="The collection's name.")]
TopOption = Annotated[int, typer.Option(help="The most matches for an image.")]
WorkersOption = Annotated[
    int | None, typer.Option(min=0, help="Ray workers for indexing; 0 for no Ray. Default: Ray from 2,000 new images.")
]


@app.command(rich_help_panel=ANALYSE)
def index(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images, or folders of them.", show_default=False)] = None,
    collection: CollectionOption = "default",
    remove: Annotated[bool, typer.Option("--remove", help="Forget these paths. The files are not touched.")] = False,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add images to a collection. Run it again to resume, or to catch up with moved and deleted files."""
    from phototrace_app import indexing

    if remove and not paths:
        raise InputError("say which files or folders to remove")
    with progress_bars() as progress:
        if remove:
            report = indexing.remove(paths or [], collection)
        else:
            report = indexing.index(paths or [], collection, workers=workers, progress=progress)
    _print_report(report, as_json)
    if report.skipped and not (report.added or report.unchanged or report.moved):
        raise InputError("none of the files is a usable image")


def _print_report(report: "IndexReport", as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump(mode="json"))
        return
    for skipped in report.skipped[:SKIPPED_SHOWN]:
        warn(f"skipped {skipped.file}: {skipped.reason}")
    if len(report.skipped) > SKIPPED_SHOWN:
        warn(f"skipped {len(report.skipped) - SKIPPED_SHOWN} more; --json lists them all")
    counts = report.model_dump(exclude={"collection", "images"}) | {"skipped": len(report.skipped)}
    changes = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "nothing to do"
    console.print(plain(f"{report.collection}: {changes}; distinct images: {report.images}"), soft_wrap=True)


@app.command(rich_help_panel=ANALYSE)
def search(
    images: Annotated[list[Path], typer.Argument(help="Images to search for, or folders of them.")],
    collection: CollectionOption = "default",
    top: TopOption = 100,
    as_json: JsonOption = False,
) -> None:
    """Find an image's other versions, its donors, and the composites made from it."""
    from phototrace_app import search as searching

    searched = 0
    with progress_bars() as progress:
        for result in searching.search(images, collection, top, progress):
            searched += result.skipped is None
            if as_json:
                print_json(result.to_dict())
            else:
                _print_matches(result)
    if not searched:
        raise InputError("none of the files is a usable image")


def _print_matches(result: "SearchResult") -> None:
    if result.skipped:
        warn(f"skipped {result.file}: {result.skipped}")
    elif not result.matches:
        console.print(plain(f"{result.file}: nothing found in {result.collection}, which does not make it authentic"))
    else:
        rows = (
            (match.score, match.relation, match.file + " (missing)" * match.missing, match.via and Path(match.via).name)
            for match in result.matches
        )
        print_table(("Score", "Relation", "File", "Found from"), rows, result.file)
        if result.more:
            warn("there may be more; raise --top")


@app.command(rich_help_panel=ANALYSE)
def investigate(
    image: Annotated[Path, typer.Argument(help="The suspect image.", dir_okay=False)],
    collection: CollectionOption = "default",
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The HTML report. Default: IMAGE's name.investigation.html, here."),
    ] = None,
    top: TopOption = 100,
    check: Annotated[bool, typer.Option(help="Run the common-sense check, which takes seconds an image.")] = True,
    most_checked: Annotated[int, typer.Option(min=1, help="The most images to check.")] = 12,
    captioner: Annotated[str | None, typer.Option(help="A captioner's hub name or folder.")] = None,
    rule_set: Annotated[str, typer.Option("--set", help="The rule set.")] = "default",
    as_json: JsonOption = False,
) -> None:
    """Search, build the graph and check the content: one image's whole story, in one report."""
    from phototrace.outputs import write_output
    from phototrace.semantics.results import CheckOptions
    from phototrace_app.captioning import choose_captioner
    from phototrace_app.investigate import investigate as run

    out = out or (None if as_json else Path(f"{image.name}.investigation.html"))
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is HTML, so {out} must end in .html")
    checking: dict[str, Any] = {
        "captioner": choose_captioner(captioner) if captioner else None,
        "options": CheckOptions(rule_set=rule_set),
    }
    with progress_bars() as progress:
        case = run(image, collection, top=top, check=check, most_checked=most_checked, progress=progress, **checking)
    if as_json:
        print_json(case.to_dict())
    else:
        console.print("\n".join(map(plain, case.conclusion)), soft_wrap=True)
    if out:
        write_output(out, case.html())
        errors.print(plain(f"Wrote {out.absolute()}"))


collections = group("collections", "List or drop the collections that `index` has made.", RUN)


@collections.command("list")
def list_collections(as_json: JsonOption = False) -> None:
    """Each collection's size and model."""
    from phototrace_app import indexing

    listed = indexing.list_collections()
    if as_json:
        for one in listed:
            print_json(one.model_dump(mode="json"))
    else:
        rows = ((one.name, one.images, one.files, one.model + " (rebuild it)" * (not one.current)) for one in listed)
        print_table(("Collection", "Images", "Files", "Model"), rows)


@collections.command()
def drop(name: str) -> None:
    """Delete a collection, with any images uploaded to it. Files on disk are not touched."""
    from phototrace_app import indexing

    indexing.drop_collection(name)
    console.print(plain(f"Dropped {name}."))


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
    from phototrace_app import eval_search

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


def _print_figures(figures: "SearchFigures") -> None:
    rows = ((depth, str(recall), figures.donor_recall[depth]) for depth, recall in figures.recall.items())
    print_table(("Top", "Recall", "Donor recall"), rows, f"{figures.probes} probes, {figures.images} images")
    console.print(
        f"Missed at 100: {figures.missed} of {figures.wanted} images ({figures.donors} donors in all).\n"
        f"Unrelated: {figures.unrelated} of {figures.matches} matches ({figures.unrelated_share:.1%}).\n"
        f"Median search: {figures.median_seconds:.2f} s."
    )


@train.command("graphics")
def train_graphics(
    photos: Annotated[Path, typer.Argument(help="A folder of photos.")],
    out: Annotated[Path, typer.Option(help="Where to write the weights.")],
    pairs: Annotated[int, typer.Option(min=100, help="Pairs to make and learn from.")] = 3000,
    seed: int = 0,
) -> None:
    """Remake the shipped judge that tells a shared piece of a photo from a shared caption or logo."""
    from phototrace.outputs import write_output
    from phototrace_training.search.graphics import learn_graphics_judge

    with progress_bars() as progress:
        write_output(out, learn_graphics_judge(photos, pairs, seed, progress).to_bytes())


@train.command("search")
def train_search(
    photos: Annotated[Path, typer.Argument(help="A folder of photos.")],
    out: Annotated[Path | None, typer.Option(help="Write the model here, and do not start to use it.")] = None,
    most: Annotated[int, typer.Option(min=1, help="The most photos to learn from.")] = 200,
    seed: int = 0,
) -> None:
    """Learn a search model from your own photos. Collections must then be rebuilt with `index`."""
    from phototrace.outputs import write_output
    from phototrace_app.search_model import own_model_file
    from phototrace_training.search.projection import learn_search_model

    with progress_bars() as progress:
        model = learn_search_model(photos, most, seed, progress)
    write_output(out or own_model_file(), model.to_bytes())
    console.print(plain(f"Wrote {model.id} to {out or own_model_file()}"), soft_wrap=True)
