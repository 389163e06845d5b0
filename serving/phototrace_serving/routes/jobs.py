"""Following a job and fetching its result."""

from datetime import datetime
from typing import Any, Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from phototrace.errors import InputError
from phototrace_app.database import transaction
from phototrace_db import jobs
from phototrace_serving import limits
from phototrace_serving.routes.common import Id, Limit, json_answer

router = APIRouter(prefix="/v1", tags=["jobs"])


class JobProgress(BaseModel, from_attributes=True):
    stage: str
    done: int
    total: int
    """0 where it is unknown."""


class JobState(BaseModel, json_schema_serialization_defaults_required=True):
    id: int
    kind: str
    status: jobs.Status
    progress: JobProgress
    error: str | None = None
    created_at: datetime
    finished_at: datetime | None = None
    request_id: str
    url: str
    result_url: str

    @classmethod
    def of(cls, row: jobs.JobRow, request: Request) -> Self:
        url = request.url_for("read_job", job=row.id).path
        addresses = {"url": url, "result_url": f"{url}/result"}
        return cls.model_validate(vars(row) | addresses | {"progress": JobProgress.model_validate(row)})


ACCEPTED: dict[int | str, dict[str, Any]] = {
    202: {"model": JobState, "description": "A job is under way; see `Location`."}
}


def accepted(row: jobs.JobRow, request: Request) -> Response:
    job = JobState.of(row, request)
    return json_answer(job, 202, {"Location": job.url, "Retry-After": str(limits.RETRY_AFTER_SECONDS)})


@router.get("/jobs")
def list_jobs(request: Request, limit: Limit = 50) -> list[JobState]:
    with transaction() as session:
        return [JobState.of(row, request) for row in jobs.list_jobs(session, limit)]


@router.get("/jobs/{job}")
def read_job(request: Request, job: Id) -> JobState:
    """A job's status and progress."""
    with transaction() as session:
        return JobState.of(jobs.get_job(session, job), request)


@router.get("/jobs/{job}/result", responses=ACCEPTED)
def read_result(request: Request, job: Id) -> Response:
    """What the endpoint would have answered directly; 202 until then, and 422 with the reason if the job failed."""
    with transaction() as session:
        row = jobs.get_job(session, job)
        if row.status == "failed":
            raise InputError(f"job {job} failed: {row.error}")
        return json_answer(row.result) if row.status == "finished" else accepted(row, request)


@router.delete("/jobs/{job}", status_code=204)
def delete_job(job: Id) -> None:
    """Forgets a job and its uploads. If it is running, it stops at its next step."""
    with transaction() as session:
        jobs.delete_job(session, job)
