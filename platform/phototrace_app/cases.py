"""Building a provenance graph, storing it as a case, and an analyst's later work on it."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from phototrace import __version__
from phototrace.images import ImageFile, ImageSources, Skipped, find_images
from phototrace.progress import Progress, silent
from phototrace.provenance.build import EMBEDDING_METHODS, build_graph, check_method
from phototrace.provenance.revise import check_decision, with_decisions
from phototrace.provenance.evidence import Decision
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.text import printable
from phototrace_app.database import database, exists, transaction
from phototrace_app.models import find_model
from phototrace_db import cases as queries
from phototrace_db.cases import CaseRow, CaseSummary

MAX_NAME = 200


class Case(BaseModel, frozen=True):
    id: int
    name: str
    created_at: datetime
    graph: ProvenanceGraph
    decisions: tuple[Decision, ...]

    @classmethod
    def of(cls, row: CaseRow) -> Case:
        return cls(**{name: getattr(row, name) for name in cls.model_fields})

    def to_dict(self) -> dict[str, Any]:
        return self.graph.to_dict() | {"case": self.id}


def analyse(
    sources: ImageSources,
    method: str = "auto",
    name: str | None = None,
    progress: Progress = silent,
    model: str | None = None,
    weights: Path | None = None,
    job: int | None = None,
    before_storing: Callable[[Sequence[Skipped]], None] = lambda _: None,
) -> Case:
    """Build the graph, with the user's default model unless one is given, and store it.

    A server's `job` that starts again, after its replica has died, gets back the case that it had stored.
    `before_storing` is shown the files that were skipped, and may refuse them.
    """
    check_method(method)
    files = find_images(sources)
    if job and (earlier := _stored_by(job, files)):
        return earlier
    has_defaults = exists()
    with ThreadPoolExecutor(1) as background:
        # Making a new database takes as long as a graph does, and it could name no default model.
        opening = background.submit(database)
        folder = find_model(model) if method in EMBEDDING_METHODS and (model or has_defaults) else None
        graph = build_graph(files, method, folder, weights=weights, progress=progress)
        opening.result()
    before_storing(graph.skipped)
    return store_case(graph, files, name, job)


def _stored_by(job: int, files: Sequence[ImageFile]) -> Case | None:
    """An investigation's second search may have found other files."""
    with transaction() as session:
        if not (row := queries.case_of_job(session, job)):
            return None
        case = Case.of(row)
    used = {one.file for one in case.graph.nodes} | {one.file for one in case.graph.skipped}
    return case if used == {file.name for file in files} else None


def store_case(
    graph: ProvenanceGraph, files: Sequence[ImageFile], name: str | None = None, job: int | None = None
) -> Case:
    """`files` holds at least the graph's nodes, under the same names."""
    named = {file.name: file for file in files}
    row = CaseRow(
        name=printable(name or _default_name(graph, files))[:MAX_NAME],
        method=graph.method,
        version=__version__,
        model=graph.model,
        images=len(graph.nodes),
        links=len(graph.links),
        graph=graph.model_dump(mode="json"),
        decisions=[],
        job_id=job,
    )
    with transaction() as session:
        queries.add_case(session, row, {node.sha256: named[node.file] for node in graph.nodes})
    return Case(id=row.id, name=row.name, created_at=row.created_at, graph=graph, decisions=())


def _default_name(graph: ProvenanceGraph, files: Sequence[ImageFile]) -> str:
    folders = [file.content.parent for file in files if isinstance(file.content, Path)]
    if len(folders) < len(files):
        return f"{graph.nodes[0].file} and {len(graph.nodes) - 1} more"
    return "/".join(Path(os.path.commonpath(folders)).parts[1:][-2:])


def load_case(case_id: int) -> Case:
    with transaction() as session:
        return Case.of(queries.get_case(session, case_id))


def list_cases(limit: int = 100) -> list[CaseSummary]:
    """Newest first."""
    with transaction() as session:
        return queries.case_summaries(session, limit)


def case_files(case_id: int) -> list[ImageFile]:
    """The stored copies, in the order of the graph's nodes."""
    nodes = load_case(case_id).graph.nodes
    with transaction() as session:
        return [ImageFile(node.file, queries.file_content(session, node.sha256)) for node in nodes]


def decide(case_id: int, decision: Decision) -> Case:
    """Keep the decision and solve the graph again under it."""
    with transaction() as session:
        row = queries.get_case(session, case_id, for_update=True)
        case = Case.of(row)
        check_decision(case.graph, decision)
        return _revise(row, case, [*case.decisions, decision])


def undo_decision(case_id: int) -> Case:
    """Take back the latest decision, if there is one."""
    with transaction() as session:
        row = queries.get_case(session, case_id, for_update=True)
        case = Case.of(row)
        return _revise(row, case, case.decisions[:-1]) if case.decisions else case


def _revise(row: CaseRow, case: Case, decisions: Sequence[Decision]) -> Case:
    graph = with_decisions(case.graph, decisions)
    row.graph, row.links = graph.model_dump(mode="json"), len(graph.links)
    row.decisions = [one.model_dump() for one in decisions]
    return case.model_copy(update={"graph": graph, "decisions": tuple(decisions)})


def delete_case(case_id: int) -> None:
    with transaction() as session:
        queries.remove_case(session, case_id)


def case_report(case_id: int) -> str:
    from phototrace.reports.graph_page import graph_page

    case = load_case(case_id)
    return graph_page(case.graph, case_files(case_id), case.name)
