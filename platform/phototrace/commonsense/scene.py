"""What an image's captions say together: which things are there, how surely, and where."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from phototrace.captioning.captioner import Region
from phototrace.commonsense.facts import FILLERS, Fact, Thing, facts_in, things_in
from phototrace.commonsense.kinds import kinds_of, members
from phototrace.commonsense.patterns import is_inside
from phototrace.commonsense.standardise import Word, tag_words
from phototrace.commonsense.vocabulary import VERB, word_set
from phototrace.images.box import Box

HANDLING = word_set("ride drive hold carry lead walk pull push feed pet on")
VESSELS = word_set("glass bottle cup mug jug pitcher bowl bucket pot jar can")
"""A glass of water is no lake."""
LABEL_WEIGHT = 0.5
"""Added for a caption whose subject a model has named by itself."""


@dataclass(frozen=True)
class Statement:
    """One caption, read."""

    region: Region
    words: list[Word]
    things: list[Thing]
    facts: list[Fact]

    @classmethod
    def read(cls, region: Region) -> Statement:
        words = tag_words(region.caption)
        things = [thing for thing in things_in(words) if thing.name not in FILLERS]
        facts = [fact for fact in facts_in(words) if fact.subject in things and fact.object in (None, *things)]
        return cls(region, words, things, facts)

    @cached_property
    def real(self) -> set[str]:
        return {thing.name for thing in self.things if not self._is_likeness(thing)}

    @cached_property
    def likenesses(self) -> set[str]:
        """As the lion is in "a statue of a lion", "a toy lion" and "a lion statue"."""
        before_head = {word for thing in self.things if _is("<likeness>", thing.name) for word in thing.modifiers}
        return before_head | {thing.name for thing in self.things if self._is_likeness(thing)}

    def _is_likeness(self, thing: Thing) -> bool:
        return any(_is("<likeness>", word) for word in (*thing.modifiers, self._owner(thing)))

    def _owner(self, thing: Thing) -> str:
        """The word before its "of", if it has one."""
        before = [word.base for word in self.words[max(0, thing.start - 2) : thing.start]]
        return before[0] if before[1:] == ["of"] else ""

    @cached_property
    def settings(self) -> list[Thing]:
        """The things that could be the scene's place."""
        return [thing for thing in self.things if self._owner(thing) not in VESSELS]

    @cached_property
    def places(self) -> list[list[str]]:
        """For each phrase that names a place, its names: "a snowy field" is a field and is snow."""
        phrases = [_places_named_by(thing) for thing in self.settings]
        within = {at for thing in self.things for at in range(thing.start, thing.end)}
        loose = [word.base for at, word in enumerate(self.words) if at not in within and word.tag != VERB]
        return [names for names in (*phrases, _places_in(loose)) if names]

    def places_of(self, name: str) -> list[str]:
        """Where this caption says that the thing is. A horse is where its rider is."""
        party = {name} | {fact.subject.name for fact in self.facts if _handles(fact, name)}
        holders = [fact.object for fact in self.facts if fact.subject.name in party and is_inside(fact.relation)]
        return [place for holder in holders if holder for place in _places_named_by(holder)]


def _handles(fact: Fact, name: str) -> bool:
    return fact.object is not None and fact.object.name == name and fact.relation.partition(" ")[0] in HANDLING


def _is(kind: str, name: str) -> bool:
    return name in members()[kind]


def _places_named_by(thing: Thing) -> list[str]:
    """A city bus is no city, and an apartment building is seen from outside."""
    kinds = kinds_of(thing.name)
    is_object = "<building>" in kinds or (kinds and not kinds & {"<place>", "<tree>"})
    return _places_in((thing.name,) if is_object else (thing.name, *thing.modifiers))


def _places_in(words: Iterable[str]) -> list[str]:
    return [part for word in words for part in word.split("-") if _is("<place>", part)]


class Scene:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.names = list(
            dict.fromkeys(thing.name for one in statements for thing in one.things if thing.name in one.real)
        )
        self._support: dict[str, float] = {}

    def support(self, name: str) -> float:
        """From 0 to 1: how far the regions agree that it is there. One caption may have imagined it."""
        if name not in self._support:
            alike = {other for other in self.names if other == name or _same_kinds(name, other)}
            votes = sum(
                bool(alike & one.real) - (name in one.likenesses) + LABEL_WEIGHT * (one.region.label in alike)
                for one in self.statements
            )
            agreement = 1 - 0.5 ** max(0, votes * max(1, 3 / len(self.statements)))
            # A namer's own chance says more than how often its name is repeated.
            chances = (one.region.label_confidence for one in self.statements if one.region.label in alike)
            self._support[name] = max(filter(None, chances), default=agreement) if votes > 0 else 0
        return self._support[name]

    def best_statement(self, *names: str | None) -> Statement:
        """The caption that shows a finding about these things best."""

        def fit(one: Statement) -> tuple[bool, int]:
            said = one.real.union(*one.places)
            return names[0] in said, sum(name in said for name in names)

        return max(self.statements, key=fit)

    def box_of(self, name: str, otherwise: Box | None) -> Box | None:
        """The tightest box whose caption or label names the thing."""
        own = [one.region for one in self.statements if name in (one.region.label, *(t.name for t in one.things[:1]))]
        return min((region.box for region in own if region.box), key=lambda box: box.area, default=otherwise)


def _same_kinds(first: str, second: str) -> bool:
    """A leopard in one caption bears out a cheetah in another."""
    ours, theirs = kinds_of(first), kinds_of(second)
    return bool(ours) and len(ours & theirs) >= 0.75 * len(ours | theirs)
