import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from phototrace.errors import UnavailableError
from phototrace_db.base import Base
from phototrace_db.connect import Database
from phototrace_db.schema import VERSION_TABLE, known_revisions, own_tables


def test_the_migrations_make_the_tables_that_the_code_uses(db):
    assert "cases" in own_tables()
    with db.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, Base.metadata) == []


def test_a_database_from_a_newer_release_is_refused(db):
    def claim(revision):
        with db.transaction() as session:
            session.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = :revision"), {"revision": revision})

    claim("9999")
    try:
        with pytest.raises(UnavailableError, match="newer phototrace"):
            db.migrated()
    finally:
        claim(known_revisions()[-1])


def test_an_unreachable_server_is_one_line_without_the_password(tmp_path):
    with pytest.raises(UnavailableError, match="cannot use the database") as refusal:
        Database(f"postgresql://me:secret@/db?host={tmp_path}", tmp_path).migrated()
    assert "\n" not in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_only_postgres_is_accepted(tmp_path):
    with pytest.raises(UnavailableError, match="postgresql://"):
        Database("sqlite:///cases.db", tmp_path)
