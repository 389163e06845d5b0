"""Weighing what is odd in a scene, from both kinds of rule."""

import math
from collections.abc import Iterator, Sequence
from copy import copy

from phototrace.commonsense.anomaly import Anomaly, about
from phototrace.commonsense.cooccurrence import Cooccurrences, Pair, PairCount
from phototrace.commonsense.kinds import backdrops, has_a_place, kinds_of, members
from phototrace.commonsense.model_evidence import with_doubt, with_sight, with_strangeness
from phototrace.commonsense.patterns import Pattern
from phototrace.commonsense.results import CheckOptions
from phototrace.commonsense.rules import Rule
from phototrace.commonsense.scene import Scene
from phototrace.commonsense.sizes import oversized
from phototrace.commonsense.violations import ALSO_IN_VIEW, AbnormalRules, Violation, freedom

BREACH_WEIGHT = 5.0
IMPORTED_WEIGHT = 20.0
"""Outweighs all else, so an imported rule flags unless the calibration's genuine photos break such rules too often."""
SIZE_WEIGHT = 4.0
ACROSS_CAPTIONS = 0.8
FLOOR = -3.0
"""The weight of a scene in which nothing could be weighed."""


class AnomalyScorer:
    def __init__(
        self, cooccurrences: Cooccurrences, patterns: Sequence[Pattern], vouched: Sequence[tuple[Rule, str]]
    ) -> None:
        self.cooccurrences, self.abnormal = cooccurrences, AbnormalRules(patterns)
        self.vouched = {about(outline.split("|")): rule for rule, outline in vouched}

    def weigh(self, scenes: Sequence[Scene], options: CheckOptions) -> list[list[Anomaly]]:
        """For each scene, the heaviest first, and one for each pair of things."""
        links = [_links(scene) for scene in scenes]
        violations = [[] if options.normal_only else list(self.abnormal.violations(scene)) for scene in scenes]
        pairs = {pair for own in links for pair in own}
        pairs |= {(one.subject, one.object) for own in violations for one in own if one.object}
        counts = dict(zip(ordered := sorted(pairs), self.cooccurrences.count(ordered), strict=True))
        by_rules = (
            [*_unusual(own_links, counts), *_broken(scene, own_violations, counts)]
            for scene, own_links, own_violations in zip(scenes, links, violations, strict=True)
        )
        return [self._settle(scene, own, options.rules_only) for scene, own in zip(scenes, by_rules, strict=True)]

    def without_vouching(self) -> AnomalyScorer:
        (other := copy(self)).vouched = {}
        return other

    def _settle(self, scene: Scene, anomalies: list[Anomaly], rules_only: bool) -> list[Anomaly]:
        if rules_only:
            return self._distinct(anomalies)
        seen = list(with_sight(scene, [*anomalies, *_oversized(scene)]))
        standing = self._distinct(with_strangeness(scene, seen, self._is_vouched))
        return self._distinct(with_doubt(scene, standing, self._is_vouched))

    def _is_vouched(self, anomaly: Anomaly) -> bool:
        return anomaly.things in self.vouched and not anomaly.is_ruled_out

    def _distinct(self, anomalies: list[Anomaly]) -> list[Anomaly]:
        kept: dict[frozenset[str], Anomaly] = {}
        for one in sorted(anomalies, key=lambda one: (not one.is_ruled_out, -one.weight)):
            if not self._is_vouched(one):
                kept.setdefault(one.things, one)
        return list(kept.values())


def _links(scene: Scene) -> dict[Pair, tuple[str, float]]:
    """The pairs that the captions put together, each with its relation and how surely they are together."""
    links: dict[Pair, tuple[str, float]] = {}
    places = members()["<place>"]
    firsts = (one.things[0].name for one in scene.statements if one.things)
    subjects = [name for name in firsts if has_a_place(name) and name not in places]
    settings = [thing.name for one in scene.statements for thing in one.settings if thing.name in places]
    for pair in ((subject, setting) for subject in subjects for setting in settings if setting not in backdrops()):
        links[pair] = "in", ACROSS_CAPTIONS * scene.support(pair[0]) * scene.support(pair[1])
    for statement, fact in ((one, fact) for one in scene.statements for fact in one.facts):
        if fact.object and not _interchangeable(fact.subject.name, fact.object.name):
            pair = subject, target = fact.subject.name, fact.object.name
            own = statement.places_of(subject)
            closeness = ALSO_IN_VIEW if own and target in places and target not in own else 1
            links[pair] = fact.relation, closeness * scene.support(subject) * scene.support(target)
    return {
        (subject, target): (relation, sureness * (freedom(subject, scene) if target in places else 1))
        for (subject, target), (relation, sureness) in links.items()
        if sureness
    }


def _interchangeable(first: str, second: str) -> bool:
    """Writers pick one of "man" and "person", or of "hill" and "field". That such words seldom meet says nothing."""
    return first == second or not {"<person>", "<place>"}.isdisjoint(kinds_of(first) & kinds_of(second))


def _unusual(links: dict[Pair, tuple[str, float]], counts: dict[Pair, PairCount]) -> Iterator[Anomaly]:
    for (subject, target), (relation, sureness) in links.items():
        known = counts[subject, target]
        yield Anomaly(subject, relation, target, known.oddness * (sureness if known.oddness > 0 else 1), known)


def _broken(scene: Scene, violations: list[Violation], counts: dict[Pair, PairCount]) -> Iterator[Anomaly]:
    for one in violations:
        known = counts[one.subject, one.object] if one.object else None
        # A rule counts for less where the Normal Rules know its pair well, as they do a dog and the air.
        oddness = known.oddness if known else 0
        gravity = BREACH_WEIGHT * math.exp(min(0, oddness)) + max(0, oddness)
        weight = scene.support(one.subject) * one.clarity * gravity + IMPORTED_WEIGHT * (one.pattern.origin == "import")
        yield Anomaly(one.subject, one.relation, one.object, weight, known, one.pattern)


def _oversized(scene: Scene) -> Iterator[Anomaly]:
    for small, big in oversized([one.region for one in scene.statements]):
        assert small.label and big.label
        weight = SIZE_WEIGHT * scene.support(small.label) * scene.support(big.label)
        yield Anomaly(small.label, "dwarf", big.label, weight, size=weight)


def scene_weight(anomalies: Sequence[Anomaly]) -> float:
    return max([FLOOR, *(one.weight for one in anomalies)])
