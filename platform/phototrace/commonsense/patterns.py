"""Abnormal Rules as patterns, which a fact can match without being word for word the same."""

from dataclasses import dataclass

from phototrace.commonsense.kinds import is_kind, kinds_of, members
from phototrace.commonsense.rules import Origin, Rule
from phototrace.commonsense.vocabulary import word_set

IN, WITH = "<in>", "<with>"
INSIDE = word_set("in on at through across inside into within down atop amid among top")
PASSING = word_set("front jump leap look stare")
SAME_VERBS = {"soar": "fly", "hover": "float", "stroll": "walk", "devour": "eat", "consume": "eat", "chew": "eat"}


@dataclass(frozen=True)
class Pattern:
    rule: Rule
    origin: Origin
    subject: str
    relation: str
    object: str | None
    others: tuple[str, ...]
    """Further things that a long rule names, which must be in the picture too."""

    @classmethod
    def from_outline(cls, rule: Rule, origin: Origin, outline: str) -> Pattern:
        subject, relation, *rest = outline.split("|")
        target = rest[0] if rest else None
        if target and relation in ("with", ""):
            relation = WITH
        elif target and relation in INSIDE and all("<place>" in kinds_of(name) for name in names_of(target)):
            relation = IN
        return cls(rule, origin, subject, relation, target, tuple(rest[2::2]))

    def states(self, relation: str) -> bool:
        """Whether a caption's relation says what this rule's does: "sit on" says "on", and "ride on" says "ride"."""
        if self.relation in (IN, WITH):
            return self.relation == WITH or is_inside(relation)
        words = [SAME_VERBS.get(word, word) for word in relation.split()]
        return all(SAME_VERBS.get(word, word) in words for word in self.relation.split())


def is_inside(relation: str) -> bool:
    """Not so for "in front of" and "look at", and what jumps in the air comes down again."""
    return PASSING.isdisjoint(words := relation.split()) and not INSIDE.isdisjoint(words)


def names_of(term: str) -> frozenset[str]:
    return members().get(term, frozenset()) if is_kind(term) else frozenset([term])
