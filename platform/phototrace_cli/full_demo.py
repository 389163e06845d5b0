"""Small real runs that fill every page of the dashboard. They only add: no default and no rule is changed."""

from collections.abc import Callable
from pathlib import Path

from phototrace import example_photos
from phototrace.commonsense.results import Check
from phototrace.errors import PhototraceError, UnavailableError
from phototrace.progress import Progress
from phototrace_app.checking import checks
from phototrace_app.compute.cluster import cluster
from phototrace_app.evaluating import eval_detect, eval_graph
from phototrace_cli.output import console, plain, progress_bars, warn
from phototrace_training.histories.cases import make_cases
from phototrace_training.job import Job
from phototrace_training.tae.config import TaeConfig
from phototrace_training.tae.search import search_margins
from phototrace_training.tae.space import Search
from phototrace_training.tae.train import train_tae

CASES, CASE_SIZE = 5, 10
METHODS = ("orb", "sift", "tae", "auto")
TRAINING = TaeConfig(steps=40, batch=32, negatives=16, learning_rate=3, validate_every=5, validation_quadruplets=256)
TRIAL = TRAINING.model_copy(update={"steps": 20})
SEARCH = Search(trials=3, learning_rates=(0.3, 10))

Step = Callable[[Path, Progress], str]


def fill_dashboard(folder: Path) -> None:
    """A step that fails, as captioning does with no network, does not stop the others."""
    example_photos.write_photos(folder / "photos")
    steps: dict[str, Step] = {"Provenance results": _evaluate, "Training": _train, "Margin search": _tune}
    failed = _run({"Check and Detection results": _detect}, folder)
    with cluster():
        failed += _run(steps, folder)
    if failed:
        raise UnavailableError(f"these were not filled: {', '.join(failed)}")


def _run(steps: dict[str, Step], folder: Path) -> list[str]:
    """Returns the titles of those that failed."""
    failed = []
    for title, step in steps.items():
        console.print(f"\nFilling {title}...", style="bold")
        try:
            with progress_bars() as progress:
                outcome = step(folder, progress)
            console.print(plain(outcome))
        except PhototraceError as error:
            warn(str(error))
            failed.append(title)
    return failed


def _evaluate(folder: Path, progress: Progress) -> str:
    make_cases(folder / "photos", folder / "cases", CASES, size=CASE_SIZE, progress=progress)
    methods = eval_graph.choose_methods(METHODS)
    evaluations = eval_graph.evaluate_graphs(folder / "cases", methods, name="demo", progress=progress)
    scores = ", ".join(f"{one.method} {one.eo.mean:.2f}" for one in evaluations if one.eo)
    return f"Edge overlap on {CASES} synthetic cases: {scores}."


def _train(folder: Path, progress: Progress) -> str:
    run = train_tae(folder / "photos", TRAINING, Job(progress=progress))
    return f"Run {run.id} reached a similarity precision of {run.metrics['best_precision']:.2f} in {run.steps} steps."


def _tune(folder: Path, progress: Progress) -> str:
    search = search_margins(folder / "photos", TRIAL, SEARCH, Job(progress=progress))
    return f"The best of search {search.id}'s {SEARCH.trials} trials is run {search.metrics['best_trial']}."


def _detect(folder: Path, progress: Progress) -> str:
    """The checks come first, so that the evaluation finds its captions stored and needs no second captioner."""
    forged, genuine = folder / "forged", folder / "genuine"
    example_photos.write_composites(forged)
    example_photos.write_photos(genuine, example_photos.GENUINE)
    results = [one for own in (genuine, forged) for one in checks.check_images(own, progress=progress)]
    found = eval_detect.evaluate_detection(forged, genuine, name="demo", progress=progress)
    flagged = [one.file for one in results if isinstance(one, Check) and one.flagged]
    return f"Of {found.forged} composites and {found.genuine} genuine photos, flagged: {', '.join(flagged) or 'none'}."
