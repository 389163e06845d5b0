"""Trained models with their files, so that one database serves every machine and one backup holds them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ForeignKey, LargeBinary, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import InputError, NotFoundError
from phototrace.models.folder import ModelCard
from phototrace_db.base import Base, CreatedAt

PART_BYTES = 16 << 20
"""Files are stored in parts, since a value travels as hexadecimal text in a message of at most 1 GB."""


class ModelRow(Base):
    __tablename__ = "models"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    kind: Mapped[str]
    card: Mapped[dict[str, Any]]


class ModelFileRow(Base):
    __tablename__ = "model_files"

    model_id: Mapped[str] = mapped_column(ForeignKey(ModelRow.id, ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(LargeBinary)


class DefaultRow(Base):
    """Each choice of a default. The last of a kind holds, and one with no model means the shipped one."""

    __tablename__ = "model_defaults"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    kind: Mapped[str]
    model_id: Mapped[str | None] = mapped_column(ForeignKey(ModelRow.id, ondelete="CASCADE"))


class Model(BaseModel, frozen=True):
    id: str
    kind: str
    network: str
    metrics: dict[str, Any]
    default: bool
    created_at: datetime | None = None
    """None for the shipped model."""


def store_model(session: Session, card: ModelCard, files: Iterable[tuple[str, bytes]]) -> None:
    """Storing a model again changes nothing."""
    row = insert(ModelRow).values(id=card.id, kind=card.kind, card=card.model_dump(mode="json"))
    if session.scalar(row.on_conflict_do_nothing().returning(ModelRow.id)) is None:
        return
    for name, content in files:
        for part, start in enumerate(range(0, len(content), PART_BYTES)):
            piece = content[start : start + PART_BYTES]
            session.execute(insert(ModelFileRow).values(model_id=card.id, name=name, part=part, content=piece))


def model_card(session: Session, model: str) -> ModelCard:
    if (row := session.get(ModelRow, model)) is None:
        raise NotFoundError(f"there is no model {model!r}; `phototrace models` lists them")
    return ModelCard.model_validate(row.card)


def model_file(session: Session, model: str, name: str) -> bytes:
    parts = (
        select(ModelFileRow.content)
        .where(ModelFileRow.model_id == model, ModelFileRow.name == name)
        .order_by(ModelFileRow.part)
    )
    return b"".join(session.scalars(parts))


def delete_model(session: Session, model: str) -> None:
    if default_id(session, model_card(session, model).kind) == model:
        raise InputError(f"{model} is the default; choose another with `phototrace models use` first")
    session.execute(delete(ModelRow).where(ModelRow.id == model))


def list_models(session: Session) -> list[Model]:
    """Newest first."""
    latest = select(func.max(DefaultRow.id)).group_by(DefaultRow.kind)
    defaults = set(session.scalars(select(DefaultRow.model_id).where(DefaultRow.id.in_(latest))))
    columns = ModelRow.card["network"], ModelRow.card["training"]["metrics"], ModelRow.created_at
    rows = session.execute(select(ModelRow.id, ModelRow.kind, *columns).order_by(ModelRow.created_at.desc()))
    return [
        Model(id=model, kind=kind, network=network, metrics=metrics or {}, default=model in defaults, created_at=made)
        for model, kind, network, metrics, made in rows
    ]


def default_id(session: Session, kind: str) -> str | None:
    choice = _last_choice(session, kind)
    return choice.model_id if choice else None


def choose_default(session: Session, kind: str, model: str | None) -> None:
    if default_id(session, kind) != model:
        session.add(DefaultRow(kind=kind, model_id=model))


def undo_default(session: Session, kind: str) -> None:
    if (choice := _last_choice(session, kind)) is None:
        raise InputError(f"the default {kind} model has not been changed, so there is none to go back to")
    session.delete(choice)


def _last_choice(session: Session, kind: str) -> DefaultRow | None:
    return session.scalar(select(DefaultRow).where(DefaultRow.kind == kind).order_by(DefaultRow.id.desc()).limit(1))
