"""Stored cases. Their image files are kept too, so that a case opens after its folder has gone."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ForeignKey, LargeBinary, delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import InputError, NotFoundError
from phototrace.images import ImageFile
from phototrace_db.base import Base, CreatedAt

PART_BYTES = 32 * 2**20
"""Postgres takes at most a gigabyte in a value, and half that as the text that the driver sends."""
FILES_LOCK = 0x66696C6573
LARGEST_ID = 2**31 - 1


class StoredFileRow(Base):
    __tablename__ = "stored_files"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(LargeBinary)


class CaseRow(Base):
    __tablename__ = "cases"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    name: Mapped[str]
    method: Mapped[str]
    version: Mapped[str]
    model: Mapped[str | None]
    images: Mapped[int]
    links: Mapped[int]
    graph: Mapped[dict[str, Any]]
    decisions: Mapped[list[Any]]
    job_id: Mapped[int | None] = mapped_column(index=True)
    """Of the server's job that stored it. The case outlives the job."""


class CaseFileRow(Base):
    __tablename__ = "case_files"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True)
    sha256: Mapped[str] = mapped_column(primary_key=True, index=True)


class CaseSummary(BaseModel, frozen=True):
    id: int
    created_at: datetime
    name: str
    method: str
    model: str | None
    images: int
    links: int


def add_case(session: Session, row: CaseRow, files: Mapping[str, ImageFile]) -> None:
    """`files` is by SHA-256. A file that another case has is stored once."""
    session.execute(select(func.pg_advisory_xact_lock_shared(FILES_LOCK)))
    session.add(row)
    session.flush()
    session.refresh(row, ["created_at"])
    session.execute(insert(CaseFileRow), [{"case_id": row.id, "sha256": sha256} for sha256 in files])
    known = set(session.scalars(select(StoredFileRow.sha256).where(StoredFileRow.sha256.in_(files))))
    for sha256 in sorted(files.keys() - known):  # In one order, so that two writers cannot deadlock.
        _add_file(session, sha256, files[sha256])


def _add_file(session: Session, sha256: str, file: ImageFile) -> None:
    digest = hashlib.sha256()
    with file.open() as stream:
        for part, content in enumerate(iter(lambda: stream.read(PART_BYTES), b"")):
            digest.update(content)
            values = {"sha256": sha256, "part": part, "content": content}
            session.execute(insert(StoredFileRow).on_conflict_do_nothing(), values)
    if digest.hexdigest() != sha256:
        raise InputError(f"{file.name} changed while it was being analysed; run the command again")


def get_case(session: Session, case_id: int, for_update: bool = False) -> CaseRow:
    row = session.get(CaseRow, case_id, with_for_update=for_update) if 0 < case_id <= LARGEST_ID else None
    if row is None:
        raise NotFoundError(f"there is no case {case_id}; `phototrace cases list` shows them")
    return row


def case_of_job(session: Session, job: int) -> CaseRow | None:
    return session.scalar(select(CaseRow).where(CaseRow.job_id == job).order_by(CaseRow.id.desc()).limit(1))


def case_summaries(session: Session, limit: int) -> list[CaseSummary]:
    columns = (getattr(CaseRow, name) for name in CaseSummary.model_fields)
    rows = session.execute(select(*columns).order_by(CaseRow.id.desc()).limit(limit))
    return [CaseSummary(**row) for row in rows.mappings()]


def file_content(session: Session, sha256: str) -> bytes:
    parts = select(StoredFileRow.content).where(StoredFileRow.sha256 == sha256).order_by(StoredFileRow.part)
    return b"".join(session.scalars(parts))


def remove_case(session: Session, case_id: int) -> None:
    """With the files that no other case holds."""
    session.execute(select(func.pg_advisory_xact_lock(FILES_LOCK)))
    hashes = list(
        session.scalars(select(CaseFileRow.sha256).where(CaseFileRow.case_id == get_case(session, case_id).id))
    )
    session.execute(delete(CaseRow).where(CaseRow.id == case_id))
    in_use = exists().where(CaseFileRow.sha256 == StoredFileRow.sha256)
    session.execute(delete(StoredFileRow).where(StoredFileRow.sha256.in_(hashes), ~in_use))
