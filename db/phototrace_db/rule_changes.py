"""Adding and removing rules. The caller holds the set's lock, and one transaction makes it all or nothing."""

import csv
import io
from collections.abc import Iterable
from itertools import islice
from typing import Any

from sqlalchemy import delete, insert, select, text
from sqlalchemy.orm import Session

from phototrace.commonsense.rules import Entry, Kind, Rule
from phototrace_db.rule_sets import RuleRow, SetRow, SourceRow, next_version

type SourcedEntry = tuple[int, Entry]
"""A rule as one source states it, after that source's id."""

BY_HAND = "added by hand"
COPY_ROWS = 50_000
ONE_RULE = "text = :text AND kind = :kind"

# The square root keeps one source's huge counts from drowning the variety of another's.
_SHIFT_PAIRS = """
    INSERT INTO rule_pairs AS pairs
    SELECT :set, least(parts[i], parts[j]), greatest(parts[i], parts[j]), :sign * sum(weight)
    FROM (
        SELECT string_to_array(outline, '|') AS parts, ceil(sqrt(count))::bigint AS weight
        FROM rules WHERE set_id = :set AND kind = 'normal' AND {which} OFFSET 0
    ) AS chosen, generate_series(1, cardinality(parts) - 2, 2) AS i, generate_series(i + 2, cardinality(parts), 2) AS j
    WHERE parts[i] <> parts[j] GROUP BY 2, 3 ORDER BY 2, 3
    ON CONFLICT (set_id, first, second) DO UPDATE SET weight = pairs.weight + excluded.weight
"""


class AddedRule(Rule, frozen=True):
    replaced: Kind | None = None
    """The kind of the opposite rule, added by hand before, that this one took the place of."""

    @property
    def note(self) -> str:
        return f"It replaces the {self.replaced} rule “{self.text}” that was added by hand." if self.replaced else ""


def stage(session: Session, entries: Iterable[Entry]) -> tuple[int, str]:
    """Streams entries into a table of this transaction's own. Returns how many rules they make, and their digest."""
    _run(session, "SET LOCAL work_mem = '128MB'; SET LOCAL jit = off; DROP TABLE IF EXISTS pg_temp.staged")
    columns = 'text text COLLATE "C", kind text COLLATE "C", outline text COLLATE "C", count bigint, credit text'
    _run(session, f"CREATE TEMPORARY TABLE arrived ({columns})")
    waiting = iter(entries)
    with session.connection().connection.cursor() as cursor:  # type: ignore[attr-defined]
        while batch := list(islice(waiting, COPY_ROWS)):
            csv.writer(rows := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(batch)
            rows.seek(0)
            cursor.copy_expert("COPY arrived FROM STDIN (FORMAT csv)", rows)
    _run(
        session,
        """CREATE TEMPORARY TABLE staged ON COMMIT DROP AS
        SELECT text, kind, sum(count)::bigint AS count, max(outline) AS outline, max(credit) AS credit
        FROM arrived GROUP BY text, kind ORDER BY text, kind; DROP TABLE arrived""",
    )
    rules, digest = _run(
        session, "SELECT count(*), sum(hashtextextended(concat_ws('/', text, kind, count, outline), 0)) FROM staged"
    ).one()
    return rules, f"{rules}:{digest}"


def adopt_staged(session: Session, row: SetRow, source: SourceRow) -> bool:
    """The staged rules replace those of the source with the same name. False if the set holds them already."""
    sources = session.scalars(select(SourceRow).where(SourceRow.set_id == row.id)).all()
    replaced = [one for one in sources if one.name == source.name and one.digest != source.digest]
    is_new = all(one.digest != source.digest for one in sources)
    for one in replaced:
        _drop_source(session, row, one)
    if is_new:
        source.set_id = row.id
        session.add(source)
        session.flush()
        ids = {"set": row.id, "source": source.id}
        _run(session, "INSERT INTO rules SELECT :set, text, kind, :source, count, outline, credit FROM staged", **ids)
        _run(session, "ANALYZE (SKIP_LOCKED) rules (set_id, kind, source_id)")
        _run(session, _SHIFT_PAIRS.format(which="source_id = :source"), sign=1, **ids)
    if replaced or is_new:
        _recount(session, row)
    return bool(replaced) or is_new


def settle(session: Session) -> None:
    """Lets look-ups trust the index alone. Autovacuum would, but an embedded server seldom lives long enough."""
    session.connection(execution_options={"isolation_level": "AUTOCOMMIT"})
    _run(session, "VACUUM (SKIP_LOCKED, TRUNCATE false) rules")


def remove_source(session: Session, row: SetRow, name: str) -> bool:
    if source := _find_source(session, row, name):
        _drop_source(session, row, source)
        _recount(session, row)
    return source is not None


def add_by_hand(session: Session, row: SetRow, entry: Entry) -> list[SourcedEntry]:
    """Saying it again changes nothing. Saying the opposite takes back what was said by hand, which is returned."""
    if (source := _find_source(session, row, BY_HAND)) is None:
        session.add(source := SourceRow(set_id=row.id, name=BY_HAND, origin="hand", credit="", rules=0, photos=[]))
        session.flush()
    opposite = remove_rule(session, row, entry.text, "abnormal" if entry.kind == "normal" else "normal", source.id)
    _add(session, row, source, entry)
    return opposite


def restore_rules(session: Session, row: SetRow, removed: Iterable[SourcedEntry]) -> None:
    """With their counts and sources, but for sources that have gone since."""
    for source_id, entry in removed:
        if source := session.scalar(select(SourceRow).filter_by(set_id=row.id, id=source_id)):
            _add(session, row, source, entry)


def _add(session: Session, row: SetRow, source: SourceRow, entry: Entry) -> None:
    stated_by = _sources_of(session, row, entry.text, entry.kind)
    if source.id in stated_by:
        return
    session.execute(insert(RuleRow).values(set_id=row.id, source_id=source.id, **entry._asdict()))
    key = {"set": row.id, "source": source.id, "text": entry.text, "kind": entry.kind}
    _run(session, _SHIFT_PAIRS.format(which=f"{ONE_RULE} AND source_id = :source"), sign=1, **key)
    source.rules, source.digest = source.rules + 1, None
    setattr(row, entry.kind, getattr(row, entry.kind) + (not stated_by))
    next_version(session, row)


def remove_rule(
    session: Session, row: SetRow, rule: str, kind: Kind, only_from: int | None = None
) -> list[SourcedEntry]:
    """Returns what was removed."""
    stated_by = _sources_of(session, row, rule, kind)
    if not (sources := [source for source in stated_by if only_from in (None, source)]):
        return []
    which, values = f"{ONE_RULE} AND source_id = ANY(:sources)", {"text": rule, "kind": kind, "sources": sources}
    query = f"SELECT source_id, {', '.join(Entry._fields)} FROM rules WHERE set_id = :set AND {which}"
    removed = [(source, Entry(*entry)) for source, *entry in _run(session, query, set=row.id, **values)]
    _delete(session, row, which, **values)
    for source in session.scalars(select(SourceRow).where(SourceRow.id.in_(sources))):
        source.rules, source.digest = source.rules - 1, None
    setattr(row, kind, getattr(row, kind) - (sources == stated_by))
    next_version(session, row)
    return removed


def _sources_of(session: Session, row: SetRow, rule: str, kind: Kind) -> list[int]:
    return list(session.scalars(select(RuleRow.source_id).filter_by(set_id=row.id, text=rule, kind=kind)))


def _find_source(session: Session, row: SetRow, name: str) -> SourceRow | None:
    return session.scalar(select(SourceRow).filter_by(set_id=row.id, name=name))


def _drop_source(session: Session, row: SetRow, source: SourceRow) -> None:
    _delete(session, row, "source_id = :source", source=source.id)
    session.execute(delete(SourceRow).where(SourceRow.id == source.id))


def _delete(session: Session, row: SetRow, which: str, **values: Any) -> None:
    _run(session, _SHIFT_PAIRS.format(which=which), set=row.id, sign=-1, **values)
    _run(session, f"DELETE FROM rules WHERE set_id = :set AND {which}", set=row.id, **values)
    _run(session, "DELETE FROM rule_pairs WHERE set_id = :set AND weight = 0", set=row.id)


def _recount(session: Session, row: SetRow) -> None:
    distinct = "SELECT DISTINCT text, kind FROM rules WHERE set_id = :set"
    counts = dict(_run(session, f"SELECT kind, count(*) FROM ({distinct}) AS own GROUP BY kind", set=row.id).all())
    row.normal, row.abnormal = counts.get("normal", 0), counts.get("abnormal", 0)
    next_version(session, row)


def _run(session: Session, sql: str, **values: Any) -> Any:
    return session.execute(text(sql), values)
