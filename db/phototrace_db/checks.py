"""Images' captions and previews, by the image's hash, and the checks made of them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.commonsense.results import Check, CheckSummary, Described
from phototrace.errors import NotFoundError
from phototrace_db.base import Base, CreatedAt
from phototrace_db.detections import DetectionImageRow
from phototrace_db.image_store import drop_unused, file_content, put_file


class PreviewRow(Base):
    __tablename__ = "previews"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    picture: Mapped[str] = mapped_column(index=True)
    """The SHA-256 of a stored file: the image itself, metadata and all, or a reduced PNG."""
    created_at: Mapped[CreatedAt]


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
    sha256: Mapped[str | None] = mapped_column(index=True)
    score: Mapped[float]
    flagged: Mapped[bool]
    result: Mapped[dict[str, Any]]
    job_id: Mapped[int | None] = mapped_column(index=True)


def store_captions(session: Session, image: Described, picture: bytes) -> None:
    row = {"sha256": image.sha256, "captioner": image.captioner, "described": image.model_dump(mode="json")}
    stored = put_file(session, picture)
    session.execute(insert(PreviewRow).values(sha256=image.sha256, picture=stored).on_conflict_do_nothing())
    drop_unused(session, [stored])  # Unused if another captioner's picture was there first.
    session.execute(insert(CaptionsRow).values(row).on_conflict_do_nothing())


def load_captions(session: Session, hashes: Collection[str], captioner: str) -> dict[str, Described]:
    rows = session.scalars(
        select(CaptionsRow).where(CaptionsRow.captioner == captioner, CaptionsRow.sha256.in_(hashes))
    )
    return {row.sha256: Described.model_validate(row.described) for row in rows}


def load_pictures(session: Session, hashes: Collection[str]) -> dict[str, bytes]:
    rows = session.scalars(select(PreviewRow).where(PreviewRow.sha256.in_(hashes))).all()
    return {row.sha256: file_content(session, row.picture) for row in rows}


def store_checks(session: Session, checks: Sequence[Check], job: int | None = None) -> list[Check]:
    """The same checks, with their ids."""
    columns = {"file", "sha256", "score", "flagged"}
    rows = [
        CheckRow(result=one.model_dump(mode="json"), job_id=job, **one.model_dump(include=columns)) for one in checks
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


def newer_check(session: Session, check: Check) -> int | None:
    """The latest check of the same image, or of captions under the same name, unless that is this one."""
    same = CheckRow.sha256 == check.sha256, CheckRow.id > check.id
    query = select(CheckRow.id).where(*same, *([] if check.sha256 else [CheckRow.file == check.file]))
    return session.scalar(query.order_by(CheckRow.id.desc()).limit(1))


def discard_checks_of_job(session: Session, job: int) -> None:
    """For a job that starts again. The captions stay, so that it need not make them again."""
    session.execute(delete(CheckRow).where(CheckRow.job_id == job))


def delete_check(session: Session, check_id: int) -> None:
    delete_checks(session, CheckRow.id == load_check(session, check_id).id)


def delete_checks(session: Session, which: ColumnElement[bool]) -> None:
    """An image's picture and captions go with its last check."""
    images = session.scalars(delete(CheckRow).where(which).returning(CheckRow.sha256)).all()
    drop_unused_captions(session, PreviewRow.sha256.in_(set(images)))


def drop_unused_captions(session: Session, which: ColumnElement[bool]) -> None:
    """With their pictures, where no check or evaluation shows the image."""
    unused = (~exists().where(shown == PreviewRow.sha256) for shown in (CheckRow.sha256, DetectionImageRow.sha256))
    previews = delete(PreviewRow).where(which, *unused).returning(PreviewRow.sha256, PreviewRow.picture)
    gone = session.execute(previews).all()
    session.execute(delete(CaptionsRow).where(CaptionsRow.sha256.in_([image for image, _ in gone])))
    drop_unused(session, [picture for _, picture in gone])
