"""Weighing what is odd in a scene, from both kinds of rule."""

import math
from collections.abc import Iterator, Sequence

from phototrace.commonsense.associations import Associations, Company, Pair
from phototrace.commonsense.breaches import ALSO_IN_VIEW, AbnormalRules, Breach
from phototrace.commonsense.hunches import with_doubt, with_misfits
from phototrace.commonsense.kinds import backdrops, has_a_place, kinds_of, members
from phototrace.commonsense.patterns import Pattern
from phototrace.commonsense.results import CheckOptions
from phototrace.commonsense.scene import Scene
from phototrace.commonsense.suspicion import Suspicion, about

BREACH_WEIGHT = 5.0
IMPORTED_WEIGHT = 20.0
"""Outweighs all else, so an imported rule flags unless the calibration's genuine photos break such rules too often."""
ACROSS_CAPTIONS = 0.8
FLOOR = -3.0
"""The weight of a scene in which nothing could be weighed."""


class Weigher:
    def __init__(self, associations: Associations, patterns: Sequence[Pattern], vouched: Sequence[str]) -> None:
        self.associations, self.abnormal = associations, AbnormalRules(patterns)
        self.vouched = {about(outline.split("|")) for outline in vouched}

    def weigh(self, scenes: Sequence[Scene], options: CheckOptions) -> list[list[Suspicion]]:
        """For each scene, the heaviest first, and one for each pair of things."""
        links = [_links(scene) for scene in scenes]
        breaches = [[] if options.normal_only else list(self.abnormal.breaches(scene)) for scene in scenes]
        pairs = {pair for own in links for pair in own}
        pairs |= {(one.subject, one.object) for own in breaches for one in own if one.object}
        company = dict(zip(ordered := sorted(pairs), self.associations.company(ordered), strict=True))
        by_rules = (
            [*_unusual(own_links, company), *_broken(scene, own_breaches, company)]
            for scene, own_links, own_breaches in zip(scenes, links, breaches, strict=True)
        )
        return [self._settle(scene, own, options.rules_only) for scene, own in zip(scenes, by_rules, strict=True)]

    def _settle(self, scene: Scene, suspicions: list[Suspicion], rules_only: bool) -> list[Suspicion]:
        if rules_only:
            return self._distinct(suspicions)
        standing = self._distinct(list(with_misfits(scene, suspicions)))
        return self._distinct(with_doubt(scene, standing, self._is_vouched))

    def _is_vouched(self, suspicion: Suspicion) -> bool:
        return suspicion.things in self.vouched and not suspicion.is_ruled_out

    def _distinct(self, suspicions: list[Suspicion]) -> list[Suspicion]:
        kept: dict[frozenset[str], Suspicion] = {}
        for one in sorted(suspicions, key=lambda one: (not one.is_ruled_out, -one.weight)):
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
    return {pair: link for pair, link in links.items() if link[1]}


def _interchangeable(first: str, second: str) -> bool:
    """Writers pick one of "man" and "person", or of "hill" and "field". That such words seldom meet says nothing."""
    return first == second or not {"<person>", "<place>"}.isdisjoint(kinds_of(first) & kinds_of(second))


def _unusual(links: dict[Pair, tuple[str, float]], company: dict[Pair, Company]) -> Iterator[Suspicion]:
    for (subject, target), (relation, sureness) in links.items():
        known = company[subject, target]
        yield Suspicion(subject, relation, target, known.oddness * (sureness if known.oddness > 0 else 1), known)


def _broken(scene: Scene, breaches: list[Breach], company: dict[Pair, Company]) -> Iterator[Suspicion]:
    for one in breaches:
        known = company[one.subject, one.object] if one.object else None
        # A rule counts for less where the Normal Rules know its pair well, as they do a dog and the air.
        oddness = known.oddness if known else 0
        gravity = BREACH_WEIGHT * math.exp(min(0, oddness)) + max(0, oddness)
        weight = scene.support(one.subject) * one.clarity * gravity + IMPORTED_WEIGHT * (one.pattern.origin == "import")
        yield Suspicion(one.subject, one.relation, one.object, weight, known, one.pattern)


def scene_weight(suspicions: Sequence[Suspicion]) -> float:
    return max([FLOOR, *(one.weight for one in suspicions)])
