"""Work that the HTTP service has accepted and will finish later.

Whoever runs a job holds a lock on it in Postgres. The lock goes when its holder's connection does, so an
unfinished job with no lock is waiting, whatever became of the process that had it.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, ForeignKey, Index, delete, func, insert, select, text, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import NotFoundError
from phototrace.images import ImageFile
from phototrace_db.base import Base, CreatedAt
from phototrace_db.connect import try_to_hold
from phototrace_db.image_store import drop_unused, file_content, put_files

Status = Literal["queued", "running", "finished", "failed"]
LOCK_SPACE = 0x6A6F6273


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index("jobs_unfinished", "id", postgresql_where=text("finished_at IS NULL")),)

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    finished_at: Mapped[datetime | None]
    kind: Mapped[str]
    options: Mapped[dict[str, Any]]
    request_id: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued")
    stage: Mapped[str] = mapped_column(default="")
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)
    setbacks: Mapped[int] = mapped_column(default=0)
    """How often its replica died, or something that it needs was unavailable."""
    error: Mapped[str | None]
    result: Mapped[bytes | None] = mapped_column(deferred=True)
    """JSON, as it is sent."""


class JobFileRow(Base):
    __tablename__ = "job_files"

    job_id: Mapped[int] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(index=True)


UNFINISHED = JobRow.finished_at.is_(None)


def add_job(session: Session, job: JobRow, files: Sequence[ImageFile]) -> JobRow:
    session.add(job)
    session.flush()
    hashes = [file.sha256() for file in files]
    put_files(session, dict(zip(hashes, files, strict=True)))
    for position, (file, sha256) in enumerate(zip(files, hashes, strict=True)):
        session.execute(insert(JobFileRow).values(job_id=job.id, position=position, name=file.name, sha256=sha256))
    return job


def get_job(session: Session, job: int) -> JobRow:
    if (row := session.get(JobRow, job)) is None:
        raise NotFoundError(f"there is no job {job}")
    return row


def list_jobs(session: Session, limit: int) -> Sequence[JobRow]:
    return session.scalars(select(JobRow).order_by(JobRow.id.desc()).limit(limit)).all()


def count_unfinished(session: Session) -> int:
    return session.scalar(select(func.count()).where(UNFINISHED)) or 0


def waiting_jobs(session: Session) -> Sequence[JobRow]:
    """The unfinished jobs that nobody holds, oldest first."""
    held = text(
        "SELECT objid::int FROM pg_locks WHERE locktype = 'advisory' AND classid = :space AND objsubid = 2 "
        "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
    taken: Collection[int] = session.scalars(held, {"space": LOCK_SPACE}).all()
    return session.scalars(select(JobRow).where(UNFINISHED, JobRow.id.not_in(taken)).order_by(JobRow.id)).all()


def hold_job(session: Session, job: int) -> JobRow | None:
    """Takes the job until the transaction ends. None if it is taken, finished or deleted."""
    if not try_to_hold(session, LOCK_SPACE, job):
        return None
    return session.scalar(select(JobRow).where(JobRow.id == job, UNFINISHED))


def job_files(session: Session, job: int) -> list[ImageFile]:
    query = select(JobFileRow.name, JobFileRow.sha256).where(JobFileRow.job_id == job).order_by(JobFileRow.position)
    return [ImageFile(name, file_content(session, sha256)) for name, sha256 in session.execute(query).all()]


def note_progress(session: Session, job: int, stage: str, done: int, total: int) -> bool:
    """False if the job has been deleted."""
    change = update(JobRow).where(JobRow.id == job, UNFINISHED).returning(JobRow.id)
    return session.scalar(change.values(status="running", stage=stage, done=done, total=total)) is not None


def note_setback(session: Session, job: int) -> int:
    """Queues the job again, and returns how many setbacks it has had."""
    change = update(JobRow).where(JobRow.id == job, UNFINISHED).returning(JobRow.setbacks)
    return session.scalar(change.values(status="queued", setbacks=JobRow.setbacks + 1)) or 0


def finish_job(session: Session, job: int, result: bytes | None = None, error: str | None = None) -> None:
    """The first outcome stands. The uploads go; a case or collection has kept what it needs."""
    outcome = {"status": "finished" if error is None else "failed", "result": result, "error": error}
    change = update(JobRow).where(JobRow.id == job, UNFINISHED)
    session.execute(change.values(**outcome, done=JobRow.total, finished_at=func.clock_timestamp()))
    _delete_files(session, JobRow.id == job)


def delete_job(session: Session, job: int) -> None:
    delete_jobs(session, JobRow.id == get_job(session, job).id)


def delete_old_jobs(session: Session, age: timedelta) -> None:
    delete_jobs(session, JobRow.finished_at < func.now() - age)


def delete_jobs(session: Session, which: ColumnElement[bool]) -> None:
    chosen = JobRow.id.in_(session.scalars(select(JobRow.id).where(which).with_for_update()).all())
    _delete_files(session, chosen)
    session.execute(delete(JobRow).where(chosen))


def _delete_files(session: Session, jobs: ColumnElement[bool]) -> None:
    files = delete(JobFileRow).where(JobFileRow.job_id.in_(select(JobRow.id).where(jobs)))
    drop_unused(session, session.scalars(files.returning(JobFileRow.sha256)).all())
