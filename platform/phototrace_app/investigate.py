"""From one suspect image to its story: search, graph, common-sense check."""

import os
from dataclasses import replace
from datetime import UTC, datetime

from phototrace.captioning.captioner import Captioner
from phototrace.commonsense.results import Check, CheckOptions
from phototrace.errors import InputError, UnavailableError
from phototrace.images import ImageFile, find_images
from phototrace.investigation.attribution import attribute, worth_checking
from phototrace.investigation.inspection import inspect_file
from phototrace.investigation.results import Investigation
from phototrace.progress import Progress, silent
from phototrace.retrieval.results import DEFAULT_TOP
from phototrace_app.archive.holdings import held_files, with_short_names
from phototrace_app.archive.indexing import DEFAULT_COLLECTION
from phototrace_app.archive.search import search
from phototrace_app.cases import analyse

MOST_CHECKED = 12


def investigate(
    source: str | os.PathLike[str] | ImageFile,
    collection: str = DEFAULT_COLLECTION,
    *,
    top: int = DEFAULT_TOP,
    captioner: Captioner | None = None,
    check: bool = True,
    options: CheckOptions | None = None,
    most_checked: int = MOST_CHECKED,
    progress: Progress = silent,
    job: int | None = None,
) -> Investigation:
    """The graph is stored as a case. If the check cannot run, the rest is still reported, and says so."""
    case = _search(source, collection, top, progress)
    case = replace(case, inspection=inspect_file(case.suspect))
    if len(case.files) > 1:
        stored = analyse(case.files, name=f"Investigation of {case.suspect.name}", progress=progress, job=job)
        case = replace(case, graph=stored.graph, case_id=stored.id)
    if not check:
        return replace(case, not_checked="The common-sense check was not asked for.")
    try:
        return _check(case, captioner, options or CheckOptions(), most_checked, progress, job)
    except UnavailableError as error:
        return replace(case, not_checked=f"The common-sense check could not run: {str(error).rstrip('.')}.")


def _search(source: str | os.PathLike[str] | ImageFile, collection: str, top: int, progress: Progress) -> Investigation:
    if len(given := find_images([source])) != 1:
        raise InputError("an investigation starts from one image")
    [suspect], [result] = given, search(given, collection, top, progress)
    if result.skipped:
        raise InputError(f"{suspect.name}: {result.skipped}")
    files, unavailable = held_files(result.matches)
    return Investigation(datetime.now(UTC), result, tuple(with_short_names(files, [suspect])), tuple(unavailable))


def _check(
    case: Investigation,
    captioner: Captioner | None,
    options: CheckOptions,
    most: int,
    progress: Progress,
    job: int | None,
) -> Investigation:
    """Captions cost seconds each, so only the suspect and the images around local changes are checked."""
    from phototrace_app.checking.checks import check_images

    files, graph = {file.name: file for file in case.files}, case.graph
    names = [node.file for node in graph.nodes] if graph else list(files)
    suspect = names.index(case.suspect.name)
    wanted = worth_checking(graph, suspect) if graph else [suspect]
    results = check_images([files[names[node]] for node in wanted[:most]], options, captioner, progress, job)
    checks = {node: one for node, one in zip(wanted[:most], results, strict=True) if isinstance(one, Check)}
    gap = f"The common-sense check covered only {len(checks)} of the {len(wanted)} images that were worth checking."
    return replace(
        case,
        checks=tuple(checks.values()),
        attributions=tuple(attribute(graph, checks, suspect)) if graph else (),
        not_checked=gap if len(checks) < len(wanted) else None,
    )
