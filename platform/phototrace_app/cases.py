"""Building a provenance graph, and storing it as a case."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy import func

from phototrace import __version__
from phototrace.errors import InputError
from phototrace.images import ImageFile, ImageSources, Skipped, find_images
from phototrace.progress import Progress, silent
from phototrace.provenance.build import EMBEDDING_METHODS, build_graph, check_method
from phototrace.provenance.decisions import Decision
from phototrace.provenance.graph import ProvenanceGraph
from phototrace.provenance.revise import with_decisions
from phototrace.provenance.solving.constraints import with_kind
from phototrace.text import printable
from phototrace_app.database import database, exists, transaction
from phototrace_app.models import find_model
from phototrace_db import cases as queries
from phototrace_db.cases import CaseRow, CaseSummary
from phototrace_db.image_store import file_content

MAX_NAME = 200
SCORER_KIND = "edges"


class Case(BaseModel, frozen=True):
    id: int
    name: str
    created_at: datetime
    graph: ProvenanceGraph

    @classmethod
    def of(cls, row: CaseRow) -> Case:
        graph = ProvenanceGraph.model_validate(row.graph | {"decisions": row.decisions})
        if evidence := graph.evidence:
            graph = graph.model_copy(update={"decisions": tuple(with_kind(evidence, one) for one in graph.decisions)})
        if any(link.confirmed and not link.decided for link in graph.links):
            graph = with_decisions(graph, graph.decisions)  # 0.2.0 stored certainty in place of the evidence's odds.
        return cls(id=row.id, name=row.name, created_at=row.created_at, graph=graph)

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return self.graph.decisions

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
        graph = build(files, method, progress, model, weights, has_defaults)
        opening.result()
    before_storing(graph.skipped)
    return store_case(graph, files, name, job)


def build(
    files: Sequence[ImageFile],
    method: str,
    progress: Progress = silent,
    model: str | None = None,
    weights: Path | None = None,
    has_defaults: bool = True,
    earlier: ProvenanceGraph | None = None,
) -> ProvenanceGraph:
    """`model`, and `weights` for `auto`, may name stored models."""
    folder = find_model(model) if method in EMBEDDING_METHODS and (model or has_defaults) else None
    if method == "auto" and (weights or has_defaults):
        weights = find_model(str(weights) if weights else None, SCORER_KIND)
    return build_graph(files, method, folder, weights=weights, progress=progress, earlier=earlier)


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
    row = CaseRow(name=checked_case_name((name or "").strip() or _default_name(graph, files)), job_id=job)
    _fill(row, graph)
    with transaction() as session:
        queries.add_case(session, row, {node.sha256: named[node.file] for node in graph.nodes})
    return Case(id=row.id, name=row.name, created_at=row.created_at, graph=graph)


def store_graph(row: CaseRow, graph: ProvenanceGraph) -> Case:
    """In place of the one that this case had."""
    _fill(row, graph)
    row.changed_at = func.now()
    return Case(id=row.id, name=row.name, created_at=row.created_at, graph=graph)


def _fill(row: CaseRow, graph: ProvenanceGraph) -> None:
    document = graph.model_dump(mode="json")
    row.decisions, row.graph = document.pop("decisions"), document
    row.method, row.model, row.version = graph.method, graph.model, __version__
    row.images, row.links = len(graph.nodes), len(graph.links)


def checked_case_name(name: str) -> str:
    if not (name := printable(name).strip()):
        raise InputError("a case's name cannot be blank")
    return name[:MAX_NAME]


def _default_name(graph: ProvenanceGraph, files: Sequence[ImageFile]) -> str:
    folders = [file.content.parent for file in files if isinstance(file.content, Path)]
    if len(folders) < len(files):
        return f"{graph.nodes[0].file} and {len(graph.nodes) - 1} more"
    return Path(os.path.commonpath(folders)).name or "/"


def load_case(case_id: int) -> Case:
    with transaction() as session:
        return Case.of(queries.get_case(session, case_id))


def list_cases(limit: int = 100, name: str = "") -> list[CaseSummary]:
    """Newest first. `name` is any part of a name, whatever its case and accents."""
    with transaction() as session:
        return queries.case_summaries(session, limit, name)


def case_files(case_id: int) -> list[ImageFile]:
    """The stored copies, in the order of the graph's nodes."""
    nodes = load_case(case_id).graph.nodes
    with transaction() as session:
        return [ImageFile(node.file, file_content(session, node.sha256)) for node in nodes]


def delete_case(case_id: int) -> None:
    with transaction() as session:
        queries.delete_cases(session, CaseRow.id == queries.get_case(session, case_id).id)


def case_report(case_id: int) -> str:
    from phototrace.reports.graph_page import graph_page

    case = load_case(case_id)
    return graph_page(case.graph, case_files(case_id), case.name)
