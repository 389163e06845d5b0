"""The record of training runs and searches."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from phototrace.errors import UnavailableError, describe
from phototrace_app import settings
from phototrace_app.database import database, transaction
from phototrace_db import runs as stored
from phototrace_db.run_lock import held_run
from phototrace_db.runs import Point, Run, RunRow, Status


def list_runs(limit: int | None = None, **equal: Any) -> list[Run]:
    with transaction() as session:
        return stored.list_runs(session, limit, **equal)


def get_run(run: int) -> Run:
    with transaction() as session:
        return stored.get_run(session, run)


def get_curve(run: int) -> list[Point]:
    with transaction() as session:
        return stored.curves(session, [run])[run]


def storage_folder(asked: Path | None) -> Path:
    return (asked or settings.home() / "runs").absolute()


@contextmanager
def recorded_run(
    kind: str, identity: object, config: dict[str, Any], steps: int, storage: Path, fresh: bool = False
) -> Iterator[Run]:
    """Takes up the unfinished run with this `identity` (any JSON value) or starts one, and records how it ends."""
    key = hashlib.sha256(json.dumps([kind, identity, str(storage)], sort_keys=True).encode()).hexdigest()
    folder = storage / f"{kind}-{secrets.token_hex(4)}"
    wanted = RunRow(kind=kind, key=key, config=config, steps=steps, folder=str(folder))
    with held_run(database(), wanted, fresh) as run:
        try:
            yield get_run(run)
        except BaseException as error:
            with suppress(UnavailableError):
                _end(run, *(("failed", describe(error)) if isinstance(error, Exception) else ("stopped", None)))
            raise
        _end(run, "finished")


def _end(run: int, status: Status, error: str | None = None) -> None:
    with transaction() as session:
        stored.end_run(session, run, status, error)
