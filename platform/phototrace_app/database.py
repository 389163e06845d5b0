"""This process's database, opened on first use."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from phototrace_app import settings
from phototrace_db.connect import Database
from phototrace_db.embedded import EmbeddedPostgres

_open: dict[tuple[str | None, Path], Database] = {}
_opening = threading.Lock()


def location() -> tuple[str | None, Path]:
    return settings.database_url(), settings.home() / "postgres"


def exists() -> bool:
    """False only where the embedded database has yet to be made."""
    url, folder = location()
    return bool(url) or EmbeddedPostgres(folder).data.exists()


def database() -> Database:
    key = location()
    with _opening:
        if key not in _open:
            _open[key] = Database(*key).migrated()
        return _open[key]


def transaction() -> AbstractContextManager[Session]:
    return database().transaction()


@contextmanager
def closing_meanwhile() -> Iterator[None]:
    """For a command's last work, which needs no database: an embedded one takes up to a second to stop."""
    with ThreadPoolExecutor(1) as background:
        background.submit(database().close)
        yield
