"""Which Abnormal Rules a scene breaks, and how clearly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from phototrace.commonsense.kinds import backdrops, members
from phototrace.commonsense.patterns import IN, WITH, Pattern, names_of
from phototrace.commonsense.scene import Scene, Statement

# A caption's vote that a thing is in a place.
SAID_OUTRIGHT, MAIN_PLACE, ALSO_IN_VIEW, BEHIND_ITS_OWN_PLACE = 1.0, 0.8, 0.5, 0.3
OUTRIGHT_WEIGHT = 1.5
DOUBT = 0.5
"""Added to the votes' weight, so that one caption convinces less than three that agree."""
SAME_PICTURE = 0.7
KEPT_THERE = 0.05
"""A zoo, a cage or a plate explains why a creature is out of its place."""


@dataclass(frozen=True)
class Violation:
    pattern: Pattern
    subject: str
    relation: str
    object: str | None
    clarity: float
    """From 0 to 1, given that the subject is really there."""


class AbnormalRules:
    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.by_subject: dict[str, list[Pattern]] = defaultdict(list)
        for pattern in patterns:
            for name in names_of(pattern.subject):
                self.by_subject[name].append(pattern)

    def violations(self, scene: Scene) -> Iterator[Violation]:
        for name in scene.names:
            for pattern in self.by_subject.get(name, ()):
                find = {IN: _misplaced, WITH: _together}.get(pattern.relation, _stated)
                if scene.support(name) and all(other in scene.names for other in pattern.others):
                    yield from find(pattern, name, scene)


def _stated(pattern: Pattern, name: str, scene: Scene) -> Iterator[Violation]:
    for fact in (fact for one in scene.statements for fact in one.facts if fact.subject.name == name):
        target = fact.object and fact.object.name
        if pattern.states(fact.relation) and (pattern.object is None or target in names_of(pattern.object)):
            yield Violation(pattern, name, pattern.relation, pattern.object and target, SAME_PICTURE)


def _together(pattern: Pattern, name: str, scene: Scene) -> Iterator[Violation]:
    """One caption must name both: two captions that differ may be two guesses at one animal."""
    for other in sorted(names_of(pattern.object or "") & set(scene.names) - {name}):
        if any({name, other} <= one.real for one in scene.statements):
            yield Violation(pattern, name, "with", other, SAME_PICTURE * scene.support(other) * freedom(name, scene))


def _misplaced(pattern: Pattern, name: str, scene: Scene) -> Iterator[Violation]:
    wrong = names_of(pattern.object or "") - {name}
    votes = [vote for one in scene.statements if (vote := _vote(one, name, wrong))]
    strength, _, place = max(votes, default=(0, 0, ""))
    if strength:
        clarity = sum(vote * weight for vote, weight, _ in votes) / (DOUBT + sum(weight for _, weight, _ in votes))
        yield Violation(pattern, name, "in", place, clarity * freedom(name, scene))


def freedom(name: str, scene: Scene) -> float:
    kept = any(name in one.real and one.real & members()["<enclosure>"] for one in scene.statements)
    return KEPT_THERE if kept else 1


def _is_water(place: str) -> bool:
    return place in members()["<water>"]


def _vote(statement: Statement, name: str, wrong: frozenset[str]) -> tuple[float, float, str] | None:
    """The vote, its weight and the place; None from a caption that names no place."""
    backdrop = backdrops()
    phrases = [names for names in statement.places if names[0] not in backdrop and names[0] != name]
    seen = [(at, place) for at, names in enumerate(phrases) for place in names if place in wrong]
    if own := statement.places_of(name):
        if outright := [place for place in own if place in wrong]:
            return SAID_OUTRIGHT, OUTRIGHT_WEIGHT, outright[0]
        behind = [place for _, place in seen if _is_water(place) == _is_water(own[0])]  # Coasts have both in view.
        return (BEHIND_ITS_OWN_PLACE, OUTRIGHT_WEIGHT, behind[0]) if behind else (0, OUTRIGHT_WEIGHT, "")
    if seen:
        return ALSO_IN_VIEW if seen[0][0] else MAIN_PLACE, 1, seen[0][1]
    return (0, 1, "") if phrases and not wrong <= backdrop else None
