"""Evaluations of graph methods. Figures and graphs lie in separate tables, so a summary reads only narrow rows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Text,
    any_,
    delete,
    exists,
    func,
    literal,
    select,
    tuple_,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import NotFoundError
from phototrace.evaluation.results import SCORES, CaseDetail, CaseFigures, EditErrors, Evaluation
from phototrace.evaluation.summary import NON_NEGATIVE, SCORE, Summary
from phototrace_db.base import Base, CreatedAt

UNLABELLED = "unlabelled"
VERDICTS = ("right", "reversed", "missed", "false")


class EvaluationRow(Base):
    __tablename__ = "graph_evaluations"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAt]
    key: Mapped[str] = mapped_column(index=True)
    """The same for two runs that would give the same answers."""
    dataset: Mapped[str]
    folder: Mapped[str]
    mode: Mapped[str]
    method: Mapped[str]
    model: Mapped[str | None]
    directed: Mapped[bool]
    cases: Mapped[int]


class ResultRow(Base):
    __tablename__ = "graph_case_results"
    __table_args__ = (Index("graph_case_results_worst", "evaluation_id", "eo"),)

    evaluation_id: Mapped[int] = mapped_column(ForeignKey(EvaluationRow.id, ondelete="CASCADE"), primary_key=True)
    case: Mapped[str] = mapped_column("case_name", primary_key=True)
    fingerprint: Mapped[str]
    """Of the case's files and truth. End to end, a colon and that of the files which were found follow."""
    images: Mapped[int]
    vo: Mapped[float]
    eo: Mapped[float]
    veo: Mapped[float]
    directed_eo: Mapped[float]
    directed_veo: Mapped[float]
    seconds: Mapped[float | None]
    descriptor_length: Mapped[int | None]
    descriptor_bytes: Mapped[int | None] = mapped_column(BigInteger)
    error: Mapped[str | None]


def _belongs_to_result() -> ForeignKeyConstraint:
    columns = ["evaluation_id", "case_name"]
    return ForeignKeyConstraint(columns, [f"{ResultRow.__tablename__}.{name}" for name in columns], ondelete="CASCADE")


class DetailRow(Base):
    __tablename__ = "graph_case_details"
    __table_args__ = (_belongs_to_result(),)

    evaluation_id: Mapped[int] = mapped_column(primary_key=True)
    case: Mapped[str] = mapped_column("case_name", primary_key=True)
    detail: Mapped[dict[str, Any]]


class EditCountRow(Base):
    __tablename__ = "graph_case_edits"
    __table_args__ = (_belongs_to_result(),)

    evaluation_id: Mapped[int] = mapped_column(primary_key=True)
    case: Mapped[str] = mapped_column("case_name", primary_key=True)
    edit: Mapped[str] = mapped_column(primary_key=True)
    right: Mapped[int] = mapped_column("right_links")
    reversed: Mapped[int] = mapped_column("reversed_links")
    missed: Mapped[int] = mapped_column("missed_links")
    false: Mapped[int] = mapped_column("false_links")


FIGURES = [getattr(ResultRow, name) for name in CaseFigures.model_fields]
CASE_ITSELF = func.split_part(ResultRow.fingerprint, ":", 1)


def open_evaluation(
    session: Session, wanted: EvaluationRow, fingerprints: dict[str, str], fresh: bool = False
) -> tuple[int, set[str]]:
    """The evaluation to fill, and the cases that it has already.

    The latest with this key goes on, unless its cases have changed. Then it stays as it is, and a new one starts with
    a copy of the results that still hold.
    """
    session.execute(select(func.pg_advisory_xact_lock(func.hashtext(wanted.key))))
    same = select(EvaluationRow).where(EvaluationRow.key == wanted.key).order_by(EvaluationRow.id.desc()).limit(1)
    earlier = None if fresh else session.scalar(same)
    own = ResultRow.evaluation_id == (earlier and earlier.id)
    scored = session.execute(select(ResultRow.case, ResultRow.fingerprint).where(own, ResultRow.error.is_(None))).all()
    finished = {case for case, fingerprint in scored if fingerprints.get(case) == fingerprint}
    if earlier and earlier.cases == wanted.cases and len(finished) == len(scored):
        earlier.dataset = wanted.dataset
        session.execute(delete(ResultRow).where(own, ResultRow.error.is_not(None)))
        return earlier.id, finished
    session.add(wanted)
    session.flush()
    if earlier:
        _copy_results(session, earlier.id, wanted.id, finished)
    return wanted.id, finished


def _copy_results(session: Session, source: int, target: int, cases: Collection[str]) -> None:
    for row in (ResultRow, DetailRow, EditCountRow):
        columns = [literal(target) if one.name == "evaluation_id" else one for one in row.__table__.columns]
        kept = select(*columns).where(row.evaluation_id == source, row.case == any_(literal(list(cases), ARRAY(Text))))
        session.execute(insert(row).from_select(list(row.__table__.columns), kept))


def delete_evaluation(session: Session, evaluation: int) -> None:
    if not session.scalar(delete(EvaluationRow).where(EvaluationRow.id == evaluation).returning(EvaluationRow.id)):
        raise NotFoundError(f"there is no graph evaluation {evaluation}; `phototrace eval list` lists them")


def store_result(session: Session, evaluation: int, fingerprint: str, figures: CaseFigures, detail: CaseDetail) -> None:
    """If two commands run the same case at once, the first result stands."""
    row = insert(ResultRow).values(evaluation_id=evaluation, fingerprint=fingerprint, **figures.model_dump())
    if session.scalar(row.on_conflict_do_nothing().returning(ResultRow.case)) is None:
        return
    key = {"evaluation_id": evaluation, "case": figures.case}
    session.execute(insert(DetailRow).values(**key, detail=detail.model_dump(mode="json")))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for link in detail.links:
        for edit in set(link.edits) or {UNLABELLED}:
            counts[edit][link.verdict] += 1
    if rows := [key | {"edit": edit} | {name: count[name] for name in VERDICTS} for edit, count in counts.items()]:
        session.execute(insert(EditCountRow), rows)


def list_evaluations(session: Session, ids: Collection[int] | None = None) -> list[Evaluation]:
    """Newest first, each with the summary of the cases done so far."""
    wanted = select(EvaluationRow).order_by(EvaluationRow.id.desc())
    totals = select(ResultRow.evaluation_id, *_aggregates()).group_by(ResultRow.evaluation_id)
    if ids is not None:
        wanted, totals = wanted.where(EvaluationRow.id.in_(ids)), totals.where(ResultRow.evaluation_id.in_(ids))
    summaries = {row["evaluation_id"]: _summaries(dict(row)) for row in session.execute(totals).mappings()}
    return [Evaluation.model_validate(vars(row) | summaries.get(row.id, {})) for row in session.scalars(wanted)]


def _aggregates() -> Iterator[Any]:
    yield from (func.count().label("done"), func.count(ResultRow.error).label("failed"))
    yield func.max(ResultRow.descriptor_length).label("descriptor_length")
    yield func.sum(ResultRow.descriptor_bytes).cast(BigInteger).label("descriptor_bytes")
    yield func.bit_xor(func.hashtext(func.concat(CASE_ITSELF, ResultRow.case))).label("cases_digest")
    for name in (*SCORES, "seconds"):
        for moment in ("count", "avg", "stddev_samp"):
            yield getattr(func, moment)(getattr(ResultRow, name)).label(f"{name}_{moment}")


def _summaries(row: dict[str, Any]) -> dict[str, Any]:
    for name in (*SCORES, "seconds"):
        if row[f"{name}_count"]:
            moments = row[f"{name}_count"], row[f"{name}_avg"], row[f"{name}_stddev_samp"]
            row[name] = Summary.from_moments(*moments, SCORE if name in SCORES else NON_NEGATIVE)
    return row


def worst_cases(session: Session, evaluation: int, limit: int | None = 20) -> list[CaseFigures]:
    """Lowest edge overlap first; with no limit, every case."""
    order = ResultRow.eo, ResultRow.directed_eo, ResultRow.case
    query = select(*FIGURES).where(ResultRow.evaluation_id == evaluation).order_by(*order).limit(limit)
    return [CaseFigures.model_construct(**row._asdict()) for row in session.execute(query)]


def case_detail(session: Session, evaluation: int, case: str) -> CaseDetail:
    if (row := session.get(DetailRow, (evaluation, case))) is None:
        raise NotFoundError(f"evaluation {evaluation} has no case named {case}")
    return CaseDetail.model_validate(row.detail)


def case_details(session: Session, evaluation: int) -> Iterator[tuple[str, CaseDetail]]:
    query = select(DetailRow.case, DetailRow.detail).where(DetailRow.evaluation_id == evaluation)
    for case, detail in session.execute(query.order_by(DetailRow.case).execution_options(yield_per=200)):
        yield case, CaseDetail.model_validate(detail)


def errors_by_edit(session: Session, evaluation: int) -> list[EditErrors]:
    """Most missed first. A link with several edits counts under each."""
    sums = [func.sum(getattr(EditCountRow, name)).label(name) for name in VERDICTS]
    query = select(EditCountRow.edit, *sums).where(EditCountRow.evaluation_id == evaluation).group_by(EditCountRow.edit)
    rows = [EditErrors(**row) for row in session.execute(query).mappings()]
    return sorted(rows, key=lambda row: (-row.missed, row.edit))


def rivals(session: Session, evaluation: Evaluation) -> set[int]:
    """The other runs that share a case with this one. A folder may be made again, so names alone pair nothing."""
    own = select(ResultRow.case, CASE_ITSELF).where(ResultRow.evaluation_id == evaluation.id).correlate(None)
    shares = exists().where(ResultRow.evaluation_id == EvaluationRow.id, tuple_(ResultRow.case, CASE_ITSELF).in_(own))
    others = EvaluationRow.folder == evaluation.folder, EvaluationRow.id != evaluation.id
    return set(session.scalars(select(EvaluationRow.id).where(*others, shares)))


def paired_scores(session: Session, first: int, second: int, score: str = "eo") -> Sequence[tuple[str, float, float]]:
    """(case, its score in the first, its score in the second) for the cases that are the same in both."""
    a, b = (
        select(ResultRow.case.label("name"), CASE_ITSELF.label("files"), getattr(ResultRow, score).label("score"))
        .where(ResultRow.evaluation_id == evaluation)
        .subquery()
        for evaluation in (first, second)
    )
    query = select(a.c.name, a.c.score, b.c.score).join_from(a, b, (a.c.name == b.c.name) & (a.c.files == b.c.files))
    return [(case, before, after) for case, before, after in session.execute(query.order_by(a.c.name))]
