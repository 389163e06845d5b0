import secrets

import pytest
from sqlalchemy import text


@pytest.fixture
def own_database(db, monkeypatch):
    """Makes a database, as a user would on their own server, and points the product at it."""
    server, made = db.engine.execution_options(isolation_level="AUTOCOMMIT"), []

    def make(options=""):
        made.append(name := f"own_{secrets.token_hex(4)}")
        with server.connect() as connection:
            connection.execute(text(f"CREATE DATABASE {name} {options}"))
        monkeypatch.setenv("PHOTOTRACE_DATABASE_URL", url := f"postgresql://postgres@/{name}?host={db.embedded.join()}")
        return url

    yield make
    with server.connect() as connection:
        for name in made:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
