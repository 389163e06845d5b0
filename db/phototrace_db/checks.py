"""Images' captions and previews, by the image's hash, and the checks made of them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import LargeBinary, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.commonsense.results import Check, CheckSummary, Described
from phototrace.errors import NotFoundError
from phototrace_db.base import Base, CreatedAt


class PreviewRow(Base):
    __tablename__ = "previews"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    picture: Mapped[bytes] = mapped_column(LargeBinary)
    """The file itself, metadata and all, or a reduced PNG."""


class CaptionsRow(Base):
    __tablename__ = "captions"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    captioner: Mapped[str] = mapped_column(primary_key=True)
    described: Mapped[dict[str, Any]]


class CheckRow(Base):
    __tablename__ = "checks"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    file: Mapped[str]
    sha256: Mapped[str | None]
    score: Mapped[float]
    flagged: Mapped[bool]
    result: Mapped[dict[str, Any]]


def store_captions(session: Session, image: Described, picture: bytes) -> None:
    row = {"sha256": image.sha256, "captioner": image.captioner, "described": image.model_dump(mode="json")}
    session.execute(insert(PreviewRow).values(sha256=image.sha256, picture=picture).on_conflict_do_nothing())
    session.execute(insert(CaptionsRow).values(row).on_conflict_do_nothing())


def load_captions(session: Session, hashes: Collection[str], captioner: str) -> dict[str, Described]:
    rows = session.scalars(
        select(CaptionsRow).where(CaptionsRow.captioner == captioner, CaptionsRow.sha256.in_(hashes))
    )
    return {row.sha256: Described.model_validate(row.described) for row in rows}


def load_pictures(session: Session, hashes: Collection[str]) -> dict[str, bytes]:
    rows = session.scalars(select(PreviewRow).where(PreviewRow.sha256.in_(hashes)))
    return {row.sha256: row.picture for row in rows}


def store_checks(session: Session, checks: Sequence[Check]) -> list[Check]:
    """The same checks, with their ids."""
    rows = [
        CheckRow(
            result=check.model_dump(mode="json"), **check.model_dump(include={"file", "sha256", "score", "flagged"})
        )
        for check in checks
    ]
    session.add_all(rows)
    session.flush()
    return [check.model_copy(update=_identity(row)) for check, row in zip(checks, rows, strict=True)]


def load_check(session: Session, check_id: int) -> Check:
    if not 0 < check_id < 2**31 or (row := session.get(CheckRow, check_id)) is None:
        raise NotFoundError(f"there is no check {check_id}")
    return Check.model_validate(row.result | _identity(row))


def _identity(row: CheckRow) -> dict[str, Any]:
    return {"id": row.id, "created_at": row.created_at}


def list_checks(session: Session, flagged: bool | None, search: str, limit: int, offset: int) -> list[CheckSummary]:
    query = select(*(getattr(CheckRow, name) for name in CheckSummary.model_fields))
    query = query.where(CheckRow.file.icontains(search.replace("\0", ""), autoescape=True))
    if flagged is not None:
        query = query.where(CheckRow.flagged == flagged)
    rows = session.execute(query.order_by(CheckRow.id.desc()).limit(limit).offset(offset))
    return [CheckSummary(**row) for row in rows.mappings()]
