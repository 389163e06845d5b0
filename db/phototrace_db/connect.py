"""Opening a database and running transactions on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import psycopg2
from sqlalchemy import Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.orm import Session

from phototrace.errors import UnavailableError, first_line
from phototrace_db.embedded import USER, EmbeddedPostgres
from phototrace_db.schema import migrate

CONNECT_TIMEOUT_SECONDS = 10
DRIVER = "postgresql+psycopg2"
HOLDER_SETTINGS = {
    # Left alone, Postgres would notice a holder's machine vanishing only after two hours.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    "idle_in_transaction_session_timeout": "0",
    "transaction_timeout": "0",
}


class Database:
    """The user's own Postgres if `url` is given, or else an embedded one in `folder`."""

    def __init__(self, url: str | None, folder: Path) -> None:
        self.embedded = None if url else EmbeddedPostgres(folder)
        self.engine = _engine(url or f"{DRIVER}://{USER}@/{USER}")
        if self.embedded:
            event.listen(self.engine, "do_connect", self._point_at_embedded)

    def migrated(self) -> Self:
        try:
            migrate(self.engine)
        except DBAPIError as error:
            raise _unavailable(error) from error
        return self

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits on leaving, or rolls back on an error. Rows stay readable afterwards."""
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                yield session
        except (OperationalError, InterfaceError, psycopg2.OperationalError, psycopg2.InterfaceError) as error:
            raise _unavailable(error) from error

    def close(self) -> None:
        self.engine.dispose()
        if self.embedded:
            self.embedded.leave()

    def _point_at_embedded(self, _dialect: Any, _record: Any, _arguments: Any, parameters: dict[str, Any]) -> None:
        """Asked for each new connection, so a server that died is started again."""
        assert self.embedded
        parameters.update(host=str(self.embedded.join()), port=5432)


def try_to_hold(session: Session, space: int, key: int) -> bool:
    """Takes a lock that lasts until the transaction ends, however long that is left idle."""
    known = text(
        "SELECT set_config(name, value, true) FROM unnest(:names, :values) AS wanted(name, value) "
        "WHERE current_setting(name, true) IS NOT NULL"
    )
    session.execute(known, {"names": list(HOLDER_SETTINGS), "values": list(HOLDER_SETTINGS.values())})
    return bool(session.scalar(text("SELECT pg_try_advisory_xact_lock(:space, :key)"), {"space": space, "key": key}))


def _engine(url: str) -> Engine:
    try:
        address = make_url(url)
    except ArgumentError, ValueError:
        address = None
    if address is None or address.get_backend_name() not in ("postgresql", "postgres"):
        raise UnavailableError("the database address must look like postgresql://user:password@host/database")
    return create_engine(
        address.set(drivername=DRIVER),
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"connect_timeout": CONNECT_TIMEOUT_SECONDS, "client_encoding": "UTF8"},
    )


def _unavailable(error: Exception) -> UnavailableError:
    return UnavailableError(f"cannot use the database: {first_line(getattr(error, 'orig', error))}")
