"""Training runs, searches and their trials, with their curves.

The command behind a run holds an advisory lock on it. Postgres frees that however the command ends, so a killed run
is never shown as running.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import ForeignKey, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import NotFoundError
from phototrace_db.base import Base, CreatedAt
from phototrace_db.models import ModelRow

Status = Literal["running", "finished", "stopped", "failed"]
Point = dict[str, float]
"""One report of a run: its `step`, and metrics by name."""

SEARCH, TRIAL = "search", "trial"
RUN_LOCK = 0x72756E73
INTERRUPTED = "its search was interrupted"
ABANDONED = "its command was killed; the same command resumes it"


class RunRow(Base):
    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    ended_at: Mapped[datetime | None]
    search_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    key: Mapped[str] = mapped_column(index=True)
    """The same for runs of one recipe on the same data."""
    kind: Mapped[str]
    status: Mapped[str] = mapped_column(default="running")
    folder: Mapped[str]
    config: Mapped[dict[str, Any]]
    metrics: Mapped[dict[str, Any]] = mapped_column(default=dict)
    step: Mapped[int] = mapped_column(default=0)
    steps: Mapped[int]
    model_id: Mapped[str | None] = mapped_column(ForeignKey(ModelRow.id, ondelete="SET NULL"))
    error: Mapped[str | None]


class PointRow(Base):
    __tablename__ = "run_points"

    run_id: Mapped[int] = mapped_column(ForeignKey(RunRow.id, ondelete="CASCADE"), primary_key=True)
    step: Mapped[int] = mapped_column(primary_key=True)
    metrics: Mapped[dict[str, Any]]


class Run(BaseModel, frozen=True):
    id: int
    kind: str
    """The kind of model that it trains, or `search`, or `trial`."""
    status: Status
    search_id: int | None
    step: int
    steps: int
    """For a search, steps are trials."""
    config: dict[str, Any]
    metrics: dict[str, Any]
    """Its last report. A search has its best trial's id (`best_trial`), margins and score."""
    model_id: str | None
    error: str | None
    folder: str
    created_at: datetime
    ended_at: datetime | None


def open_trial(session: Session, wanted: RunRow) -> int:
    """A trial that starts again keeps its record."""
    trial = session.scalar(select(RunRow).where(RunRow.search_id == wanted.search_id, RunRow.key == wanted.key))
    session.add(trial := trial or wanted)
    trial.status, trial.error, trial.ended_at = "running", None, None
    session.flush()
    return trial.id


def store_curve(session: Session, run: int, curve: Sequence[Point]) -> None:
    """Replaces the stored curve, so that steps repeated after a restart appear once."""
    if not curve:
        return
    rows = [{"run_id": run, "step": point["step"], "metrics": _metrics(point)} for point in curve]
    session.execute(delete(PointRow).where(PointRow.run_id == run))
    session.execute(insert(PointRow), rows)
    update_run(session, run, step=rows[-1]["step"], metrics=rows[-1]["metrics"])


def _metrics(point: Point) -> dict[str, float]:
    return {name: value for name, value in point.items() if name != "step"}


def update_run(session: Session, run: int, **columns: Any) -> None:
    session.execute(update(RunRow).where(RunRow.id == run).values(**columns))


def end_run(session: Session, run: int, status: Status, error: str | None = None) -> None:
    """Trials that are still running stop with their search."""
    update_run(session, run, status=status, error=error, ended_at=func.now())
    trials = update(RunRow).where(RunRow.search_id == run, RunRow.status == "running")
    session.execute(trials.values(status="stopped", error=INTERRUPTED, ended_at=func.now()))


def list_runs(session: Session, limit: int | None = None, **equal: Any) -> list[Run]:
    """Newest first. Choose by any column, as in `kind="search"` or `search_id=7`."""
    live = _held_runs(session)
    query = select(*(getattr(RunRow, name) for name in Run.model_fields)).filter_by(**equal)
    rows = session.execute(query.order_by(RunRow.id.desc()).limit(limit)).mappings().all()
    live |= _held_runs(session)  # Asked before and after, for a run that starts or ends meanwhile.
    return [Run(**_as_it_stands(dict(row), live)) for row in rows]


def _held_runs(session: Session) -> set[int]:
    query = text(
        "SELECT objid::bigint FROM pg_locks JOIN pg_database ON pg_database.oid = database"
        " WHERE locktype = 'advisory' AND classid = :lock AND objsubid = 2 AND datname = current_database()"
    )
    return set(session.scalars(query, {"lock": RUN_LOCK}))


def _as_it_stands(row: dict[str, Any], live: Collection[int]) -> dict[str, Any]:
    abandoned = row["status"] == "running" and (row["search_id"] or row["id"]) not in live
    return row | {"status": "failed", "error": ABANDONED} if abandoned else row


def get_run(session: Session, run: int) -> Run:
    if not (0 < run < 2**31 and (found := list_runs(session, id=run))):
        raise NotFoundError(f"there is no run {run}; `phototrace runs` lists them")
    return found[0]


def curves(session: Session, runs: Collection[int]) -> Mapping[int, list[Point]]:
    found: dict[int, list[Point]] = {run: [] for run in runs}
    query = select(PointRow.run_id, PointRow.step, PointRow.metrics).where(PointRow.run_id.in_(runs))
    for run, step, metrics in session.execute(query.order_by(PointRow.run_id, PointRow.step)):
        found[run].append({"step": step, **metrics})
    return found
