"""Work that the HTTP service has accepted and will finish later.

Whoever runs a job holds a lock on it in Postgres. The lock goes when its holder's connection does, so an
unfinished job with no lock is waiting, whatever became of the process that had it.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, delete, func, insert, select, text, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import NotFoundError
from phototrace.images import ImageFile
from phototrace_db.base import Base, CreatedAt

Status = Literal["queued", "running", "finished", "failed"]
LOCK_SPACE = 0x6A6F6273
HOLDER_SETTINGS = {
    # Left alone, Postgres would notice a holder's machine vanishing only after two hours.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    "idle_in_transaction_session_timeout": "0",
}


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
    content: Mapped[bytes]


UNFINISHED = JobRow.finished_at.is_(None)


def add_job(session: Session, job: JobRow, files: Sequence[ImageFile]) -> JobRow:
    session.add(job)
    session.flush()
    for position, file in enumerate(files):
        session.execute(
            insert(JobFileRow).values(job_id=job.id, position=position, name=file.name, content=file.read())
        )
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
    if not session.scalar(select(func.pg_try_advisory_xact_lock(LOCK_SPACE, job))):
        return None
    session.execute(select(*(func.set_config(name, value, True) for name, value in HOLDER_SETTINGS.items())))
    return session.scalar(select(JobRow).where(JobRow.id == job, UNFINISHED))


def job_files(session: Session, job: int) -> list[ImageFile]:
    query = select(JobFileRow.name, JobFileRow.content).where(JobFileRow.job_id == job).order_by(JobFileRow.position)
    return [ImageFile(name, content) for name, content in session.execute(query)]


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
    session.execute(delete(JobFileRow).where(JobFileRow.job_id == job))


def delete_job(session: Session, job: int) -> None:
    session.execute(delete(JobRow).where(JobRow.id == get_job(session, job).id))


def delete_old_jobs(session: Session, age: timedelta) -> None:
    session.execute(delete(JobRow).where(JobRow.finished_at < func.now() - age))
