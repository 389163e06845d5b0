"""Running one stored job, in a replica."""

import time
from collections.abc import Callable, Sequence

from phototrace.errors import InputError, NotFoundError
from phototrace.images import ImageFile
from phototrace.progress import Progress
from phototrace_app.database import transaction
from phototrace_db import jobs
from phototrace_serving.problems import storable
from phototrace_serving.tasks import TASKS, Task

PROGRESS_SECONDS = 0.5


def run_job(job: int, perform: Callable[[Task, Sequence[ImageFile], Progress], bytes]) -> None:
    """Does nothing if the job is finished or another replica has it. Any error but bad input leaves it unfinished."""
    with transaction() as holding:
        if (row := jobs.hold_job(holding, job)) is None:
            return
        progress = _stored_progress(job)
        try:
            progress("Starting", 0, 0)
            task = TASKS[row.kind].model_validate(row.options)
            jobs.finish_job(holding, job, result=perform(task, jobs.job_files(holding, job), progress))
        except InputError as error:
            jobs.finish_job(holding, job, error=storable(str(error)))


def _stored_progress(job: int) -> Progress:
    """Also how a deleted job stops."""
    last_stage, last_time = "", 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage == last_stage and time.monotonic() - last_time < PROGRESS_SECONDS:
            return
        last_stage, last_time = stage, time.monotonic()
        with transaction() as session:
            if not jobs.note_progress(session, job, stage, done, total):
                raise NotFoundError(f"job {job} was deleted")

    return report
