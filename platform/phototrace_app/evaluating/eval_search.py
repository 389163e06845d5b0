"""Hiding labelled cases among distractors, and searching for them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from phototrace.errors import InputError, NotFoundError
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.evaluation.nist.dataset import Dataset
from phototrace.evaluation.nist.submission import write_submission
from phototrace.evaluation.search import DEPTHS, SearchFigures, Trial
from phototrace.images import ImageFile
from phototrace.progress import Progress, silent, tracked
from phototrace.retrieval.results import DEFAULT_TOP, SearchMatch
from phototrace_app.archive.indexing import drop_collection, index
from phototrace_app.archive.search import search


@dataclass(frozen=True)
class World:
    collection: str
    cases: list[TrueCase]
    images: int


@contextmanager
def hidden_cases(
    folder: Path,
    distractors: Sequence[Path] = (),
    *,
    collection: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Iterator[World]:
    """A named collection is kept, which makes a rerun quick. Whatever else it holds serves as distractors."""
    cases, name = read_cases(folder), collection or f"evaluation-{uuid4().hex[:8]}"
    if dataset := Dataset.find(folder):
        paths = [folder / file for file in dataset.world_files()]
    else:
        paths = [case.folder / file.name for case in cases for file in case.files]
    if not paths:
        raise InputError(f"{folder} holds no case that can be read: {cases[0].error}")
    try:
        yield World(name, cases, index([*paths, *distractors], name, workers=workers, progress=progress).images)
    finally:
        if collection is None:
            with suppress(NotFoundError):
                drop_collection(name)


def retrieved_files(world: World, case: TrueCase, top: int = DEFAULT_TOP) -> tuple[ImageFile, ...]:
    """The probe and what a search from it finds. The case's own files keep their names."""
    own = {file.content: file for file in case.files}
    found = {file.name: file for file in case.files if file.name == case.probe}
    for match in _matches(world, case, case.probe, top) if case.probe else ():
        if match.path and not match.missing:
            file = own.get(match.path, ImageFile(match.file, match.path))
            found[file.name] = file
    return tuple(found.values())


def evaluate_search(
    world: World, every_image: bool = False, submission: Path | None = None, progress: Progress = silent
) -> SearchFigures:
    """From each case's probe, or from each of its images. `submission` is a folder for NIST's filtering task."""
    if broken := next((case for case in world.cases if case.error), None):
        raise InputError(f"{broken.name} cannot be read: {broken.error}")
    probes = [
        (case, probe)
        for case in world.cases
        for probe in (sorted(case.truth.nodes) if every_image else [case.probe])
        if probe and case.truth.nodes - {probe}
    ]
    if not probes:
        raise InputError("no case has two images, so there is nothing to find")
    trials, answers = [], []
    for case, probe in tracked(probes, "Searching", len(probes), progress):
        started = time.perf_counter()
        matches = _matches(world, case, probe, max(DEPTHS) + 1)
        trials.append(
            Trial.of(case, probe, [one.path or Path(one.file) for one in matches], time.perf_counter() - started)
        )
        if submission and probe == case.probe:
            answers.append((case.name, _system_json(case, matches)))
    if submission:
        write_submission(submission, answers)
    return SearchFigures.of(trials, world.images)


def _matches(world: World, case: TrueCase, probe: str, top: int) -> tuple[SearchMatch, ...]:
    [result] = search([file for file in case.files if file.name == probe], world.collection, top)
    return tuple(
        match.model_copy(update={"file": file, "path": match.path and Path(file)}) if file != match.file else match
        for match in result.matches
        for file in (match.file, *match.near_copies)
    )


def _system_json(case: TrueCase, matches: Sequence[SearchMatch]) -> dict[str, object]:
    scores = {case.probe: 1.0}
    for match in matches:
        inside = match.path and match.path.is_relative_to(case.folder)
        scores.setdefault(Path(match.file).relative_to(case.folder).as_posix() if inside else match.file, match.score)
    nodes = [{"id": str(at), "file": file, "nodeConfidenceScore": scores[file]} for at, file in enumerate(scores)]
    return {"directed": False, "nodes": nodes, "links": []}
