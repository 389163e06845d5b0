"""Stored results. Lists give the newest first."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from phototrace.commonsense.results import Check, CheckSummary
from phototrace.retrieval.results import Collection
from phototrace_app import erasure, models
from phototrace_app.archive import indexing
from phototrace_app.database import transaction
from phototrace_db import checks
from phototrace_db.models import Model
from phototrace_serving.routes.common import REPORT, SANDBOXED, Id, Limit, Offset, Words
from phototrace_serving.routes.jobs import JobState, accepted
from phototrace_serving.tasks import FamiliesTask, SetName

Sha256 = Annotated[str, Path(pattern=f"^{erasure.SHA256}$")]

router = APIRouter(prefix="/v1", tags=["stored results"])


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


@router.delete("/checks/{check}", status_code=204)
def delete_check(check: Id) -> None:
    """The image's stored picture and captions go with its last check."""
    with transaction() as session:
        checks.delete_check(session, check)


@router.get("/images/{sha256}")
def find_image(sha256: Sha256) -> erasure.HeldImage:
    """Where the image is held."""
    return erasure.find_image(sha256.lower())


@router.delete("/images/{sha256}")
def forget_image(sha256: Sha256) -> erasure.HeldImage:
    """Erases the image and all that was derived from it, as `phototrace forget` does."""
    return erasure.forget_image(sha256.lower())


@router.get("/collections")
def list_collections() -> list[Collection]:
    return indexing.list_collections()


@router.delete("/collections/{collection}", status_code=204)
def delete_collection(collection: str) -> None:
    """Deletes the collection's index and its uploads. Files that were indexed on disk are not touched."""
    indexing.drop_collection(collection)


@router.post("/collections/{collection}/families", status_code=202, response_model=JobState)
async def sort_families(
    request: Request, collection: Annotated[SetName, Path()], min_files: Annotated[int, Query(ge=1)] = 2
) -> Response:
    """Always a job, whose result is the lines of `phototrace families --json`, as a list."""
    task = FamiliesTask(collection=collection, min_files=min_files)
    return accepted(await request.app.state.jobs.submit(task, [], request.state.request_id), request)


@router.get("/models")
def list_models() -> list[Model]:
    return models.list_models()
