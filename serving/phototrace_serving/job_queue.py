"""Handing waiting jobs to the services, in each ingress. The queue itself is the table in Postgres."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from sqlalchemy.orm import Session

from phototrace.errors import PhototraceError, UnavailableError, describe
from phototrace.images import ImageFile
from phototrace_app import settings
from phototrace_app.database import transaction
from phototrace_db import erasure, jobs
from phototrace_serving import limits
from phototrace_serving.monitoring import log
from phototrace_serving.problems import storable
from phototrace_serving.services import Services
from phototrace_serving.tasks import TASKS, Task

POLL_SECONDS = 2
SWEEP_SECONDS = 3600


class JobQueue:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._sent: dict[int, str] = {}
        self._changed = asyncio.Event()
        self._next_sweep, self._keep_for = 0.0, settings.keep_for()

    async def submit(self, task: Task, files: Sequence[ImageFile], request_id: str) -> jobs.JobRow:
        """Returns once the job and its files are committed."""
        row = jobs.JobRow(kind=task.kind, options=task.model_dump(mode="json"), request_id=request_id)
        await asyncio.to_thread(_store, row, files)
        self._changed.set()
        return row

    async def keep_sending(self) -> None:
        async with asyncio.TaskGroup() as sending:
            while True:
                self._changed.clear()
                for row in await asyncio.to_thread(self._waiting):
                    if row.id not in self._sent and self._has_room(service := TASKS[row.kind].service):
                        self._sent[row.id] = service
                        sending.create_task(self._send(row, service))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), POLL_SECONDS)

    def _has_room(self, service: str) -> bool:
        return Counter(self._sent.values())[service] < self._services.config[service].max_replicas

    def _waiting(self) -> list[jobs.JobRow]:
        try:
            with transaction() as session:
                if time.monotonic() > self._next_sweep:
                    _sweep(session, self._keep_for)
                    self._next_sweep = time.monotonic() + SWEEP_SECONDS
                return [row for row in jobs.waiting_jobs(session) if row.kind in TASKS]
        except Exception as error:  # Whatever the database says now, the jobs must be looked for again.
            log.warning("cannot look for jobs: %s", describe(error))
            return []

    async def _send(self, row: jobs.JobRow, service: str) -> None:
        try:
            await self._services.call(service, "perform_job", row.id)
            log.info("request=%s job=%d ended", row.request_id, row.id)
        except Exception as error:
            expected = isinstance(error, PhototraceError)
            log.warning("request=%s job=%d %s", row.request_id, row.id, describe(error), exc_info=not expected)
            with suppress(Exception):  # Unrecorded, the job simply waits, and is sent again.
                setbacks = await asyncio.to_thread(_note_failure, row.id, error)
                await asyncio.sleep(2 ** (setbacks - 1))
        finally:
            del self._sent[row.id]
        self._changed.set()


def _sweep(session: Session, keep_for: timedelta | None) -> None:
    jobs.delete_old_jobs(session, keep_for or limits.JOBS_KEPT)
    if keep_for:
        erasure.delete_old_results(session, keep_for)


def _store(row: jobs.JobRow, files: Sequence[ImageFile]) -> None:
    with transaction() as session:
        if jobs.count_unfinished(session) >= limits.MAX_UNFINISHED_JOBS:
            raise UnavailableError(f"{limits.MAX_UNFINISHED_JOBS} jobs are waiting already")
        jobs.add_job(session, row, files)


def _note_failure(job: int, error: Exception) -> int:
    """Only a dead replica, or a database or model that was out of reach, is worth another try."""
    with transaction() as session:
        setbacks = jobs.note_setback(session, job)
        if setbacks >= limits.MAX_JOB_SETBACKS or not isinstance(error, UnavailableError):
            jobs.finish_job(session, job, error=storable(describe(error)))
        return setbacks
