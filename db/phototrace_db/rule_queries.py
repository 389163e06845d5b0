"""Reading a rule set."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import func, literal, select, text
from sqlalchemy.orm import Session

from phototrace.commonsense.rules import Entry, Kind, Match, Origin, Rule
from phototrace_db.rule_sets import PairRow, RuleRow, SourceRow

# OFFSET 0 holds the planner to one index probe a text, so the time does not grow with the set.
_PROBE = """
    FROM unnest(CAST(:texts AS text[])) AS asked (text),
    LATERAL (SELECT * FROM rules WHERE set_id = :set AND rules.text = asked.text COLLATE "C" OFFSET 0) AS found
"""


class StoredRules:
    def __init__(self, session: Session, set_id: int) -> None:
        self.session, self.set_id = session, set_id

    def look_up(self, texts: Sequence[str]) -> list[Match]:
        counts: dict[tuple[str, str], int] = defaultdict(int)
        for rule, kind, count in self._rows(f"SELECT found.text, kind, count {_PROBE}", texts=sorted(set(texts))):
            counts[rule, kind] += count
        return [Match(rule, counts[rule, "normal"], counts[rule, "abnormal"]) for rule in texts]

    def rules(self, keys: Sequence[tuple[str, str]]) -> list[Rule]:
        """By text and kind, in the order asked, with every source."""
        query = f"""
            SELECT found.text, kind, sum(count)::bigint,
                array_agg(coalesce(nullif(found.credit, ''), sources.name) ORDER BY sources.id)
            {_PROBE} JOIN rule_sources AS sources ON sources.id = source_id GROUP BY 1, 2"""
        found = {
            (rule, kind): Rule(text=rule, kind=kind, count=count, sources=sources)
            for rule, kind, count, sources in self._rows(query, texts=list({rule for rule, _ in keys}))
        }
        return [found[key] for key in dict.fromkeys(keys) if key in found]

    def search(self, words: Sequence[str], kind: Kind | None, limit: int, offset: int) -> list[Rule]:
        """Rules with a word that starts with each of these, the most frequent first."""
        spaced = literal(" ") + func.translate(RuleRow.text, "<", " ")
        wanted = [RuleRow.text.contains(word, autoescape=True) for word in words]
        wanted += [spaced.contains(f" {word}", autoescape=True) for word in words]
        wanted += [RuleRow.kind == kind] if kind else []
        sources = self.session.scalar(select(func.count()).where(SourceRow.set_id == self.set_id)) or 0
        query = select(RuleRow.text, RuleRow.kind).where(RuleRow.set_id == self.set_id, *wanted)
        rows = self.session.execute(
            query.order_by(RuleRow.count.desc(), RuleRow.text).limit((offset + limit) * sources)
        )
        page = list(dict.fromkeys((rule, kind) for rule, kind in rows))[offset : offset + limit]
        return sorted(self.rules(page), key=lambda rule: -rule.count)

    def commonest(self, first: str, later: str | None, limit: int) -> list[Rule]:
        """Normal Rules that open with one thing and, if it is given, go on to name another."""
        query = """
            SELECT text, kind FROM rules
            WHERE set_id = :set AND text > :first || ' ' AND text < :first || '!' AND kind = 'normal'
                AND strpos(outline, '|') > 0 AND (:later IS NULL OR strpos(outline || '|', '|' || :later || '|') > 0)
            GROUP BY 1, 2 ORDER BY sum(count) DESC, length(text), text LIMIT :limit"""
        return self.rules([(rule, kind) for rule, kind in self._rows(query, first=first, later=later, limit=limit)])

    def abnormal(self) -> list[tuple[Rule, Origin, str]]:
        """Each with its origin and outline; a rule that several sources state comes once for each."""
        query = """
            SELECT text, origin, outline FROM rules JOIN rule_sources ON rule_sources.id = source_id
            WHERE rules.set_id = :set AND kind = 'abnormal' ORDER BY text, source_id"""
        rows = self._rows(query)
        rules = {rule.text: rule for rule in self.rules([(row.text, "abnormal") for row in rows])}
        return [(rules[rule], origin, outline) for rule, origin, outline in rows]

    def vouched(self) -> list[tuple[Rule, str]]:
        """The Normal Rules that a person added, each with its outline."""
        source = self.session.scalar(select(SourceRow.id).filter_by(set_id=self.set_id, origin="hand"))
        rows = self.session.execute(select(RuleRow.text, RuleRow.outline).filter_by(source_id=source, kind="normal"))
        outlines = dict(rows.all())
        return [(rule, outlines[rule.text]) for rule in self.rules([(rule, "normal") for rule in outlines])]

    def pairs(self, things: int) -> list[tuple[str, str, int]]:
        """Among so many of the most frequent things."""
        # IS TRUE makes each IN a hash look-up. As a join, planned for the two rows of an unnest, it is quadratic.
        query = """
            WITH own AS (SELECT first, second, weight FROM rule_pairs WHERE set_id = :set),
            common AS (
                SELECT thing FROM own, unnest(ARRAY[first, second]) AS thing
                GROUP BY thing ORDER BY sum(weight) DESC, thing LIMIT :things
            )
            SELECT * FROM own WHERE (first IN (TABLE common) AND second IN (TABLE common)) IS TRUE"""
        return self._rows(query, things=things)

    def pairs_among(self, things: Collection[str]) -> list[tuple[str, str]]:
        own = PairRow.set_id == self.set_id, PairRow.first.in_(things), PairRow.second.in_(things)
        return [
            (first, second) for first, second in self.session.execute(select(PairRow.first, PairRow.second).where(*own))
        ]

    def normal_about(self, pairs: Collection[str]) -> list[tuple[str, str]]:
        """Text and outline of the Normal Rules whose first two things are one of these "subject|object" pairs."""
        query = """
            SELECT text, outline FROM rules WHERE set_id = :set AND kind = 'normal'
                AND split_part(outline, '|', 1) || '|' || split_part(outline, '|', 3)
                    IN (SELECT unnest(CAST(:pairs AS text[])) COLLATE "C")
            ORDER BY count DESC, text"""
        return self._rows(query, pairs=list(pairs)) if pairs else []

    def normal_doing(self, subjects: Collection[str], words: Collection[str]) -> list[tuple[str, str]]:
        """Text and outline of the Normal Rules that open with one of these things, and one of these words after it."""
        query = """
            SELECT text, outline FROM rules WHERE set_id = :set AND kind = 'normal'
                AND split_part(outline, '|', 1) IN (SELECT unnest(CAST(:subjects AS text[])) COLLATE "C")
                AND string_to_array(split_part(outline, '|', 2), ' ') && CAST(:words AS text[])
            ORDER BY count DESC, text"""
        return self._rows(query, subjects=list(subjects), words=list(words)) if subjects else []

    def entries(self, kind: Kind | None = None) -> Iterator[Entry]:
        credit = func.coalesce(func.nullif(RuleRow.credit, ""), SourceRow.name)
        query = (
            select(RuleRow.text, RuleRow.kind, RuleRow.outline, RuleRow.count, credit)
            .join(SourceRow, SourceRow.id == RuleRow.source_id)
            .where(RuleRow.set_id == self.set_id, *([RuleRow.kind == kind] if kind else []))
            .order_by(RuleRow.text, RuleRow.kind, RuleRow.source_id)
        )
        return map(Entry._make, self.session.execute(query.execution_options(yield_per=20_000)))

    def _rows(self, sql: str, **values: Any) -> list[Any]:
        return list(self.session.execute(text(sql), {"set": self.set_id} | values))
