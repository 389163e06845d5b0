"""Stored results. Lists give the newest first."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from phototrace.commonsense.results import Check, CheckSummary
from phototrace.retrieval.results import Collection
from phototrace_app import cases, models
from phototrace_app.archive import indexing
from phototrace_app.database import transaction
from phototrace_db import checks
from phototrace_db.cases import CaseSummary
from phototrace_db.models import Model
from phototrace_serving.routes.common import Id, Limit, Offset, Words, json_answer

SANDBOXED = {"Content-Security-Policy": "sandbox allow-scripts"}
"""A report holds users' text. Its page gets an origin of its own, from which this API cannot be called."""
REPORT: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "One self-contained page.", "content": {"text/html": {}}}},
}

router = APIRouter(prefix="/v1", tags=["stored results"])


@router.get("/cases")
def list_cases(limit: Limit = 50) -> list[CaseSummary]:
    return cases.list_cases(limit)


@router.get("/cases/{case}", response_model=dict[str, Any])
def read_case(case: Id) -> Response:
    """The graph, with any decisions that an analyst has made since."""
    return json_answer(cases.load_case(case).to_dict())


@router.get("/cases/{case}/report", **REPORT)
def read_case_report(case: Id) -> Response:
    return HTMLResponse(cases.case_report(case), headers=SANDBOXED)


@router.delete("/cases/{case}", status_code=204)
def delete_case(case: Id) -> None:
    """Deletes the case and the stored copies of its images."""
    cases.delete_case(case)


@router.get("/checks")
def list_checks(
    flagged: bool | None = None, search: Words = "", limit: Limit = 50, offset: Offset = 0
) -> list[CheckSummary]:
    with transaction() as session:
        return checks.list_checks(session, flagged, search, limit, offset)


@router.get("/checks/{check}")
def read_check(check: Id) -> Check:
    with transaction() as session:
        return checks.load_check(session, check)


@router.get("/checks/{check}/report", **REPORT)
def read_check_report(check: Id) -> Response:
    from phototrace_app.checking.checks import check_report

    return HTMLResponse(check_report([read_check(check)]), headers=SANDBOXED)


@router.get("/collections")
def list_collections() -> list[Collection]:
    return indexing.list_collections()


@router.delete("/collections/{collection}", status_code=204)
def delete_collection(collection: str) -> None:
    """Deletes the collection's index and its uploads. Files that were indexed on disk are not touched."""
    indexing.drop_collection(collection)


@router.get("/models")
def list_models() -> list[Model]:
    return models.list_models()
