"""Evaluating graph methods over Ray. Each result is stored as it arrives, so a rerun does only what is left."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from phototrace.errors import InputError
from phototrace.evaluation.cases import TrueCase, read_cases
from phototrace.evaluation.measure import Method, measure
from phototrace.evaluation.nist.submission import write_submission
from phototrace.evaluation.results import CaseDetail, CaseFigures, Evaluation
from phototrace.images import ImageFile
from phototrace.models.embedder import KIND, SHIPPED
from phototrace.models.folder import read_card
from phototrace.progress import Progress, silent, tracked
from phototrace.provenance.build import EMBEDDING_METHODS, check_method
from phototrace_app.compute.spread import Outcome, spread
from phototrace_app.database import transaction
from phototrace_app.evaluating.code_version import GRAPH_CODE, code_digest
from phototrace_db import graph_evaluations as stored

NEEDS = dict.fromkeys(("alexnet", "deepmatching", "delf", "resnet18"), "torch") | {"surf": "mahotas"}


@dataclass(frozen=True)
class EndToEnd:
    """NIST's harder mode: a method is given only what a search from the case's probe finds."""

    distractors: tuple[Path, ...] = ()
    collection: str | None = None
    """Kept afterwards, so that a rerun indexes nothing. Whatever else it holds serves as distractors."""
    top: int = 100


@dataclass(frozen=True)
class _Task:
    evaluation: int
    method: Method
    case: TrueCase
    fingerprint: str
    search_seconds: float


def choose_methods(
    names: Sequence[str], model: Path | None = None, weights: Mapping[str, Path] | None = None
) -> list[Method]:
    """Refuses now what would make every case fail. `model` is an embedding model's folder."""
    weights = weights or {}
    if unused := weights.keys() - set(names):
        raise InputError(f"weights were given for {min(unused)}, which is not among the methods")
    methods = []
    for name in dict.fromkeys(names):
        check_method(name)
        if name in NEEDS and not find_spec(NEEDS[name]):
            raise ModuleNotFoundError(name=NEEDS[name])
        if name == "alexnet" and name not in weights:
            raise InputError("alexnet needs --weights alexnet=FILE, with torchvision's AlexNet saved as safetensors")
        file = weights[name].absolute() if name in weights else None
        folder = model.absolute() if model and name in EMBEDDING_METHODS else None
        model_id = read_card(folder or SHIPPED, KIND).id if name in EMBEDDING_METHODS else None
        weights_id = f"{file.name}@{ImageFile(file.name, file).sha256()[:10]}" if file else None
        methods.append(Method(name, folder, file, " + ".join(filter(None, (model_id, weights_id)))))
    return methods


def evaluate_graphs(
    folder: Path,
    methods: Sequence[Method],
    *,
    name: str | None = None,
    end_to_end: EndToEnd | None = None,
    workers: int | None = None,
    gpus: float = 0,
    fresh: bool = False,
    progress: Progress = silent,
) -> list[Evaluation]:
    """One evaluation for each method. With `fresh`, earlier results are kept but not reused."""
    cases, searching = read_cases(folder), dict[str, float]()
    fingerprints = {case.name: case.fingerprint() for case in cases}
    if end_to_end:
        cases, searching = _retrieved(folder, end_to_end, progress)
        fingerprints = {case.name: f"{fingerprints[case.name]}:{case.fingerprint()}" for case in cases}
    with transaction() as session:
        rows = [_row(folder.resolve(), name, method, end_to_end, len(cases)) for method in methods]
        finished = dict(stored.open_evaluation(session, row, fingerprints, fresh) for row in rows)
    ids = list(finished)
    total = sum(len(cases) - len(done) for done in finished.values())
    if total:
        tasks = _tasks(cases, fingerprints, dict(zip(ids, methods, strict=True)), finished, searching)
        for outcome in tracked(spread(_run, tasks, workers, gpus=gpus), "Evaluating", total, progress):
            _store(outcome)
    with transaction() as session:
        return sorted(stored.list_evaluations(session, ids), key=lambda evaluation: ids.index(evaluation.id))


def _retrieved(folder: Path, how: EndToEnd, progress: Progress) -> tuple[list[TrueCase], dict[str, float]]:
    """Each case with the files that were found in place of its own, and the seconds that each search took.

    A rerun searches again. A case's fingerprint covers its files, so one with other findings is built again.
    """
    from phototrace_app.evaluating.eval_search import hidden_cases, retrieved_files

    cases, seconds = [], {}
    with hidden_cases(folder, how.distractors, collection=how.collection, progress=progress) as world:
        for case in tracked(world.cases, "Searching", len(world.cases), progress):
            start = time.perf_counter()
            files = retrieved_files(world, case, how.top)
            seconds[case.name] = time.perf_counter() - start
            cases.append(replace(case, files=tuple(_named_from(case.folder, file) for file in files)))
    return cases, seconds


def _named_from(folder: Path, file: ImageFile) -> ImageFile:
    """A submission must name a false match as NIST's world table does."""
    return replace(file, name=file.name.removeprefix(f"{folder}/"))


def _row(
    folder: Path, name: str | None, method: Method, end_to_end: EndToEnd | None, cases: int
) -> stored.EvaluationRow:
    code = code_digest((*GRAPH_CODE, "retrieval") if end_to_end else GRAPH_CODE)
    facts = code, str(folder), method.name, method.version, end_to_end
    return stored.EvaluationRow(
        key=hashlib.sha256(repr(facts).encode()).hexdigest(),
        dataset=name or folder.name,
        folder=str(folder),
        mode="end-to-end" if end_to_end else "oracle",
        method=method.name,
        model=method.version or None,
        directed=method.name == "auto",
        cases=cases,
    )


def _tasks(
    cases: list[TrueCase],
    fingerprints: dict[str, str],
    methods: dict[int, Method],
    finished: dict[int, set[str]],
    searching: dict[str, float],
) -> Iterator[_Task]:
    """Large cases go first, so that no worker is left alone with one at the end. The methods take turns."""
    for case in sorted(cases, key=lambda case: -len(case.files)):
        for evaluation, method in methods.items():
            if case.name not in finished[evaluation]:
                yield _Task(evaluation, method, case, fingerprints[case.name], searching.get(case.name, 0.0))


def _run(task: _Task) -> tuple[CaseFigures, CaseDetail]:
    if task.case.error:
        raise InputError(task.case.error)
    if not task.case.folder.is_dir():
        raise InputError(f"the worker cannot see {task.case.folder}; every node needs the cases at the same path")
    figures, detail = measure(task.case, task.method, task.case.files)
    return figures.model_copy(update={"seconds": (figures.seconds or 0) + task.search_seconds}), detail


def _store(outcome: Outcome[_Task, tuple[CaseFigures, CaseDetail]]) -> None:
    task, reason = outcome.item, (outcome.error or "").replace("\0", "")
    failure = CaseFigures(case=task.case.name, images=len(task.case.truth.nodes), error=reason), CaseDetail()
    with transaction() as session:
        stored.store_result(session, task.evaluation, task.fingerprint, *(outcome.value or failure))


def remove_evaluation(evaluation: int) -> None:
    with transaction() as session:
        stored.delete_evaluation(session, evaluation)


def case_figures(evaluation: Evaluation) -> list[CaseFigures]:
    with transaction() as session:
        return sorted(stored.worst_cases(session, evaluation.id, limit=None), key=lambda figures: figures.case)


def export_submission(evaluation: Evaluation, folder: Path) -> Path:
    """Writes the graphs as a NIST submission and returns its table. A failed case is an empty graph, which scores 0."""
    with transaction() as session:
        details = stored.case_details(session, evaluation.id)
        return write_submission(folder, ((case, one.to_system_json(evaluation.directed)) for case, one in details))
