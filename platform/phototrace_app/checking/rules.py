"""Looking at rules, and changing them one at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import get_args

from phototrace.commonsense.entries import stated_entry
from phototrace.commonsense.kinds import members
from phototrace.commonsense.patterns import SAME_VERBS, Pattern, names_of
from phototrace.commonsense.rules import DEFAULT_SET, Conflict, Entry, Kind, Match, Rule, RuleSet, Source
from phototrace.commonsense.standardise import standardise, tag_words
from phototrace.commonsense.vocabulary import ARTICLE, BE, MARK
from phototrace.errors import InputError, NotFoundError
from phototrace_app.checking.rule_sets import add_starter, open_for_change, reading
from phototrace_app.database import transaction
from phototrace_db import rule_changes, rule_sets
from phototrace_db.rule_changes import AddedRule, SourcedEntry
from phototrace_db.rule_queries import StoredRules


def list_sets() -> list[RuleSet]:
    with reading(DEFAULT_SET) as (_, rules):
        return rule_sets.list_sets(rules.session)


def list_sources(rule_set: str = DEFAULT_SET) -> list[Source]:
    with reading(rule_set) as (row, rules):
        return rule_sets.list_sources(rules.session, row.id)


def create_set(name: str, starter: bool = True) -> None:
    with transaction() as session:
        row = open_for_change(session, name, create=True)
        if row.version:
            raise InputError(f"there is already a rule set named {name}")
        if starter:
            add_starter(session, row)
        else:
            rule_sets.next_version(session, row)


def delete_set(name: str) -> None:
    """The default set comes back, with the starter rules, when it is next used."""
    with transaction() as session:
        rule_sets.delete_set(session, open_for_change(session, name).id)


def remove_source(name: str, rule_set: str = DEFAULT_SET) -> None:
    with transaction() as session:
        if not rule_changes.remove_source(session, open_for_change(session, rule_set), name.replace("\0", "")):
            raise NotFoundError(f"{rule_set} has no source named {name}; `phototrace rules sources` lists them")


def look_up(captions: Sequence[str], rule_set: str = DEFAULT_SET) -> list[Match]:
    texts = [standardise(caption) for caption in captions]
    with reading(rule_set) as (_, rules):
        return rules.look_up(texts)


def search_rules(
    query: str = "", kind: Kind | None = None, rule_set: str = DEFAULT_SET, limit: int = 50, offset: int = 0
) -> list[Rule]:
    """The rules that the query would become as a caption come first, since standardising drops some of its words."""
    words = [word.base for word in tag_words(query) if word.tag not in (ARTICLE, BE, MARK)]
    with reading(rule_set) as (_, rules):
        if query.strip() and not words:
            return []
        exact = rules.rules([(text, own) for text, own in _as_rules(query) if kind in (None, own)])
        others = [rule for rule in rules.search(words, kind, offset + limit, 0) if rule not in exact]
        return (exact + others)[offset : offset + limit]


def _as_rules(caption: str) -> Iterator[tuple[str, Kind]]:
    for kind in get_args(Kind):
        with suppress(InputError):
            yield stated_entry(caption, kind).text, kind


def add_rule(text: str, kind: Kind, rule_set: str = DEFAULT_SET) -> AddedRule:
    return add_entry(stated_entry(text, kind), rule_set)


def add_entry(entry: Entry, rule_set: str) -> AddedRule:
    with transaction() as session:
        row = open_for_change(session, rule_set, create=True)
        replaced = next((one.kind for _, one in rule_changes.add_by_hand(session, row, entry)), None)
        return AddedRule(**dict(StoredRules(session, row.id).rules([(entry.text, entry.kind)])[0]), replaced=replaced)


def remove_rule(text: str, kind: Kind, rule_set: str = DEFAULT_SET) -> list[SourcedEntry]:
    """By the rule's own words, or by a caption that standardises to them. `restore_rules` takes what it returns."""
    with transaction() as session:
        row = open_for_change(session, rule_set)
        if removed := rule_changes.remove_rule(session, row, text.replace("\0", "").strip(), kind):
            return removed
        standard = stated_entry(text, kind).text if "<" in text else standardise(text)
        if removed := rule_changes.remove_rule(session, row, standard, kind):
            return removed
        raise NotFoundError(f"{rule_set} has no {kind} rule {standard!r}")


def restore_rules(removed: Sequence[SourcedEntry], rule_set: str = DEFAULT_SET) -> None:
    with transaction() as session:
        rule_changes.restore_rules(session, open_for_change(session, rule_set), removed)


def conflicts(rule_set: str = DEFAULT_SET, limit: int = 100) -> list[Conflict]:
    """Normal Rules that say what an Abnormal Rule forbids: word for word first, then the most frequent."""
    with reading(rule_set) as (_, rules):
        patterns = [Pattern.from_outline(*one) for one in rules.abnormal()]
        abnormal = {pattern.rule.text: pattern.rule for pattern in patterns}
        clashes = [(match.text, match.text) for match in rules.look_up(list(abnormal)) if match.normal]
        clashes = list(dict.fromkeys(clashes + _instances(rules, patterns) + _actions(rules, patterns)))[:limit]
        normal = {rule.text: rule for rule in rules.rules([(text, "normal") for _, text in clashes])}
    return [Conflict(abnormal=abnormal[forbidding], normal=normal[text]) for forbidding, text in clashes]


def _instances(rules: StoredRules, patterns: list[Pattern]) -> list[tuple[str, str]]:
    by_subject: dict[str, list[Pattern]] = {}
    for pattern in (one for one in patterns if one.object and not one.others):
        for name in names_of(pattern.subject):
            by_subject.setdefault(name, []).append(pattern)

    def forbidding(subject: str, target: str) -> list[Pattern]:
        return [one for one in by_subject.get(subject, ()) if target in names_of(one.object or "")]

    things = set(by_subject).union(*members().values(), (one.object or "" for one in patterns))
    pairs = {"|".join(pair) for met in rules.pairs_among(things) for pair in (met, met[::-1]) if forbidding(*pair)}
    found = ((text, *outline.split("|")[:3]) for text, outline in rules.normal_about(pairs))
    return [
        (pattern.rule.text, text)
        for text, subject, relation, target in found
        for pattern in forbidding(subject, target)
        if pattern.states(relation)
    ]


def _actions(rules: StoredRules, patterns: list[Pattern]) -> list[tuple[str, str]]:
    """For rules with no object, such as "<pet> fly". A dog that flies a kite does not fly."""
    patterns = [one for one in patterns if not one.object]
    subjects = {name for one in patterns for name in names_of(one.subject)}
    words = {word for one in patterns for word in one.relation.split()}.union(*SAME_VERBS.items())
    found = ((text, *outline.split("|")) for text, outline in rules.normal_doing(subjects, words))
    return [
        (pattern.rule.text, text)
        for text, subject, relation, *objects in found
        for pattern in patterns
        if subject in names_of(pattern.subject) and pattern.states(relation) and (not objects or " " in relation)
    ]
