"""Stored cases. Their image files are kept too, so that a case opens after its folder has gone."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, ForeignKey, delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import NotFoundError
from phototrace.images import ImageFile
from phototrace_db.base import Base, CreatedAt
from phototrace_db.image_store import drop_unused, put_files

LARGEST_ID = 2**31 - 1
UNDECOMPOSED = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "\N{LATIN SMALL LETTER DOTLESS I}": "i", "æ": "ae", "œ": "oe"}
)


class CaseRow(Base):
    __tablename__ = "cases"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    changed_at: Mapped[CreatedAt]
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
    session.add(row)
    session.flush()
    session.refresh(row, ["created_at"])
    add_files(session, row.id, files)


def add_files(session: Session, case_id: int, files: Mapping[str, ImageFile]) -> None:
    """`files` is by SHA-256."""
    put_files(session, files)
    rows = [{"case_id": case_id, "sha256": sha256} for sha256 in files]
    session.execute(insert(CaseFileRow).on_conflict_do_nothing(), rows)


def keep_only_files(session: Session, case_id: int, hashes: Collection[str]) -> None:
    _delete_files(session, (CaseFileRow.case_id == case_id) & CaseFileRow.sha256.not_in(hashes))


def cases_holding(session: Session, sha256: str) -> Sequence[tuple[int, str]]:
    """Their numbers and names."""
    query = select(CaseRow.id, CaseRow.name).join(CaseFileRow).where(CaseFileRow.sha256 == sha256)
    return [(case_id, name) for case_id, name in session.execute(query.order_by(CaseRow.id))]


def get_case(session: Session, case_id: int, for_update: bool = False) -> CaseRow:
    row = session.get(CaseRow, case_id, with_for_update=for_update) if 0 < case_id <= LARGEST_ID else None
    if row is None:
        raise NotFoundError(f"there is no case {case_id}; `phototrace cases list` shows them")
    return row


def case_of_job(session: Session, job: int) -> CaseRow | None:
    return session.scalar(select(CaseRow).where(CaseRow.job_id == job).order_by(CaseRow.id.desc()).limit(1))


def case_summaries(session: Session, limit: int, name: str = "") -> list[CaseSummary]:
    """Newest first. `name` is any part of a name, whatever its case and accents."""
    query = select(*(getattr(CaseRow, field) for field in CaseSummary.model_fields)).order_by(CaseRow.id.desc())
    rows, wanted = session.execute(query if name else query.limit(limit)).mappings(), _plain(name)
    return [CaseSummary(**row) for row in rows if wanted in _plain(row["name"])][:limit]


def _plain(name: str) -> str:
    """Done here, since Postgres's `unaccent` is an extension that a user's server may lack."""
    letters = unicodedata.normalize("NFKD", name.casefold().translate(UNDECOMPOSED))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def delete_cases(session: Session, which: ColumnElement[bool]) -> None:
    chosen = session.scalars(select(CaseRow.id).where(which).with_for_update()).all()
    _delete_files(session, CaseFileRow.case_id.in_(chosen))
    session.execute(delete(CaseRow).where(CaseRow.id.in_(chosen)))


def _delete_files(session: Session, which: ColumnElement[bool]) -> None:
    drop_unused(session, session.scalars(delete(CaseFileRow).where(which).returning(CaseFileRow.sha256)).all())
