"""The lock that shows a run's command to be alive.

It belongs to an open transaction, which a pooler such as PgBouncer keeps on one server connection and ends when the
command does. The transaction is kept busy, and is begun again if something cuts it all the same.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from phototrace_db.connect import Database, try_to_hold
from phototrace_db.runs import RUN_LOCK, RunRow

PULSE_SECONDS = 5.0


@contextmanager
def held_run(database: Database, wanted: RunRow, fresh: bool) -> Iterator[int]:
    """The latest run with this key if it is unfinished and idle, or else `wanted`."""
    with Session(database.engine) as holder:
        with database.transaction() as session:
            run = _claim(session, holder, wanted, fresh)
        ended = threading.Event()
        pulse = threading.Thread(target=_keep_holding, args=(holder, run, ended), daemon=True)
        pulse.start()
        try:
            yield run
        finally:
            ended.set()
            pulse.join()
            with suppress(SQLAlchemyError):
                holder.rollback()


def _claim(session: Session, holder: Session, wanted: RunRow, fresh: bool) -> int:
    session.execute(select(func.pg_advisory_xact_lock(func.hashtext(wanted.key))))
    run = session.scalar(select(RunRow).where(RunRow.key == wanted.key).order_by(RunRow.id.desc()).limit(1))
    if fresh or run is None or run.status == "finished" or not try_to_hold(holder, RUN_LOCK, run.id):
        session.add(run := wanted)
        session.flush()
        try_to_hold(holder, RUN_LOCK, run.id)
    run.status, run.error, run.ended_at, run.config = "running", None, None, wanted.config
    return run.id


def _keep_holding(holder: Session, run: int, ended: threading.Event) -> None:
    while not ended.wait(PULSE_SECONDS):
        for _ in range(2):  # The first try may only find that the connection has gone.
            try:
                try_to_hold(holder, RUN_LOCK, run)
                break
            except Exception:
                holder.invalidate()
