"""Evaluations of the check on forged and genuine images."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ForeignKey, delete, func, insert, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import NotFoundError
from phototrace.evaluation.detection import CheckEvaluation, LabelledImage, ScoredImage, Variant, auc_estimate
from phototrace_db.base import Base, CreatedAt


class DetectionRow(Base):
    __tablename__ = "detections"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    key: Mapped[str] = mapped_column(unique=True)
    """The same for two runs that give the same answers."""
    summary: Mapped[dict[str, Any]]


class DetectionImageRow(Base):
    __tablename__ = "detection_images"

    detection_id: Mapped[int] = mapped_column(ForeignKey(DetectionRow.id, ondelete="CASCADE"), primary_key=True)
    forged: Mapped[bool] = mapped_column(primary_key=True)
    file: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str | None] = mapped_column(index=True)
    error: Mapped[str | None]
    verdicts: Mapped[dict[str, Any]]
    """By the variant's name."""


def find_detection(session: Session, key: str) -> CheckEvaluation | None:
    row = session.scalar(select(DetectionRow).where(DetectionRow.key == key))
    return None if row is None else _detection(row)


def store_detection(
    session: Session, key: str, summary: CheckEvaluation, images: Sequence[LabelledImage]
) -> CheckEvaluation:
    """If two commands run the same evaluation at once, the first result stands."""
    session.execute(select(func.pg_advisory_xact_lock(func.hashtext(key))))
    if earlier := find_detection(session, key):
        return earlier
    session.add(row := DetectionRow(key=key, summary=summary.model_dump(mode="json")))
    session.flush()
    rows = [{"detection_id": row.id} | image.model_dump(mode="json") for image in images]
    session.execute(insert(DetectionImageRow), rows)
    return _detection(row)


def list_detections(session: Session) -> list[CheckEvaluation]:
    return [_detection(row) for row in session.scalars(select(DetectionRow).order_by(DetectionRow.id.desc()))]


def _detection(row: DetectionRow) -> CheckEvaluation:
    found = CheckEvaluation.model_validate(row.summary | {"id": row.id, "created_at": row.created_at})
    # Release 0.2.0 stored DeLong's interval, which has no width where the classes do not overlap.
    figures = [
        x.model_copy(update={"auc": auc_estimate(x.auc.value, found.forged, found.genuine)}) for x in found.figures
    ]
    return found.model_copy(update={"figures": figures})


def delete_detection(session: Session, detection: int) -> None:
    if not session.scalar(delete(DetectionRow).where(DetectionRow.id == detection).returning(DetectionRow.id)):
        raise NotFoundError(f"there is no evaluation {detection} of the check; `phototrace eval list` lists them")


def detection_images(session: Session, detection: int, variant: Variant) -> list[ScoredImage]:
    own = DetectionImageRow
    query = select(own.file, own.sha256, own.forged, own.error, own.verdicts[variant.name].label("verdict"))
    rows = session.execute(query.where(own.detection_id == detection)).mappings().all()
    if not rows or rows[0]["verdict"] is None:
        raise NotFoundError(f"there is no evaluation {detection} with figures for {variant.name}")
    images = [ScoredImage(**row, **row["verdict"]) for row in rows]
    return sorted(images, key=lambda image: (-image.score, image.file))
