"""Named rule sets, where their rules came from, and the genuine photos that calibrate them."""

from typing import Any
from uuid import uuid4

from sqlalchemy import (
    BigInteger,
    ForeignKey,
    Index,
    PrimaryKeyConstraint,
    Text,
    UniqueConstraint,
    delete,
    func,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.commonsense.results import Described
from phototrace.commonsense.rules import RuleSet, Source
from phototrace_db.base import Base, CreatedAt

# Compared byte by byte, which is quick, the same on every server, and lets the index find a prefix.
Bytewise = Text(collation="C")


class SetRow(Base):
    __tablename__ = "rule_sets"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    version: Mapped[int]
    normal: Mapped[int]
    abnormal: Mapped[int]
    stamp: Mapped[str]
    """New with every change to the rules or their calibration, and never reused: what caches are keyed on."""
    updated_at: Mapped[CreatedAt]


class SourceRow(Base):
    __tablename__ = "rule_sources"
    __table_args__ = (UniqueConstraint("set_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    set_id: Mapped[int] = mapped_column(ForeignKey(SetRow.id, ondelete="CASCADE"))
    name: Mapped[str]
    origin: Mapped[str]
    credit: Mapped[str]
    digest: Mapped[str | None]
    """Of its rules, for as long as they are as they were imported."""
    rules: Mapped[int]
    photos: Mapped[list[str]] = mapped_column(ARRAY(Text))
    """The hashes of the photos that gave the rules, which must not also set the threshold."""


class RuleRow(Base):
    """One row for each source of a rule. Foreign keys would double the time that a large import takes."""

    __tablename__ = "rules"
    __table_args__ = (
        # With the count in the index, a look-up never visits the table.
        PrimaryKeyConstraint("set_id", "text", "kind", "source_id", postgresql_include=["count"]),
        Index("rules_abnormal", "set_id", postgresql_where=text("kind = 'abnormal'")),
        Index("rules_of_source", "source_id"),
    )

    set_id: Mapped[int]
    text: Mapped[str] = mapped_column(Bytewise)
    kind: Mapped[str] = mapped_column(Bytewise)
    source_id: Mapped[int]
    count: Mapped[int] = mapped_column(BigInteger)
    outline: Mapped[str] = mapped_column(Bytewise)
    credit: Mapped[str]


class PairRow(Base):
    """How much two things stand together in Normal Rules. It follows the rules within each transaction."""

    __tablename__ = "rule_pairs"

    set_id: Mapped[int] = mapped_column(primary_key=True)
    first: Mapped[str] = mapped_column(Bytewise, primary_key=True)
    second: Mapped[str] = mapped_column(Bytewise, primary_key=True)
    weight: Mapped[int] = mapped_column(BigInteger)


class CalibrationRow(Base):
    __tablename__ = "calibrations"

    set_id: Mapped[int] = mapped_column(ForeignKey(SetRow.id, ondelete="CASCADE"), primary_key=True)
    captioner: Mapped[str] = mapped_column(primary_key=True)
    """Empty for captions that came as text."""
    name: Mapped[str]
    photos: Mapped[list[Any]]
    """Captions rather than scores, so that the threshold follows the rules."""


def find_set(session: Session, name: str) -> SetRow | None:
    return session.scalar(select(SetRow).where(SetRow.name == name).execution_options(populate_existing=True))


def lock_set(session: Session, name: str) -> SetRow:
    """Makes the set if need be. Writers take turns until their transactions end; readers do not wait."""
    session.execute(select(func.pg_advisory_xact_lock(func.hashtext("rule set"), func.hashtext(name))))
    if (row := find_set(session, name)) is None:
        session.add(row := SetRow(name=name, version=0, normal=0, abnormal=0, stamp=uuid4().hex))
        session.flush()
    return row


def next_version(session: Session, row: SetRow) -> None:
    row.version, row.stamp, row.updated_at = row.version + 1, uuid4().hex, func.now()
    session.flush()


def list_sets(session: Session) -> list[RuleSet]:
    rows = session.scalars(select(SetRow).order_by(SetRow.name))
    return [RuleSet.model_validate(row, from_attributes=True) for row in rows]


def list_sources(session: Session, set_id: int) -> list[Source]:
    own = select(SourceRow.name, SourceRow.credit, SourceRow.rules).where(SourceRow.set_id == set_id)
    return [Source(**row) for row in session.execute(own.order_by(SourceRow.id)).mappings()]


def delete_set(session: Session, set_id: int) -> None:
    for table in (RuleRow, PairRow):
        session.execute(delete(table).where(table.set_id == set_id))
    session.execute(delete(SetRow).where(SetRow.id == set_id))


def photos_that_gave_rules(session: Session, set_id: int) -> set[str]:
    return set(session.scalars(select(func.unnest(SourceRow.photos)).where(SourceRow.set_id == set_id)))


def store_calibration(session: Session, row: SetRow, captioner: str, name: str, photos: list[Described]) -> None:
    values = {"name": name, "photos": [photo.model_dump(mode="json") for photo in photos]}
    new = insert(CalibrationRow).values(set_id=row.id, captioner=captioner, **values)
    session.execute(new.on_conflict_do_update(index_elements=["set_id", "captioner"], set_=values))
    next_version(session, row)


def load_calibration(session: Session, set_id: int, captioner: str) -> tuple[str, list[Described]] | None:
    row = session.get(CalibrationRow, (set_id, captioner))
    return None if row is None else (row.name, [Described.model_validate(photo) for photo in row.photos])


def delete_calibrations(session: Session, row: SetRow) -> None:
    session.execute(delete(CalibrationRow).where(CalibrationRow.set_id == row.id))
    next_version(session, row)
