"""Reading a tagged caption as things and the relations between them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from phototrace.commonsense.kinds import kinds_of
from phototrace.commonsense.standardise import Word
from phototrace.commonsense.vocabulary import (
    ADJECTIVE,
    ADVERB,
    ARTICLE,
    BE,
    CONJUNCTION,
    MARK,
    NOUN,
    NUMBER,
    PREPOSITION,
    VERB,
    WHICH,
    word_set,
)

# In "a herd of cows" and "on top of a hill" the second noun is the thing.
MEASURES = word_set(
    "group herd flock pair couple bunch lot pile stack row line piece slice set pack number variety kind type "
    "collection body patch top front side back middle edge center bottom end corner part close-up closeup view shot "
    "photo photograph picture image portrait scene artwork illustration rendering depiction"
)
# Words for the picture itself or its layout, which go with anything.
FILLERS = MEASURES | word_set(
    "background foreground place area left right distance frame camera setting backdrop focus color colour surface "
    "object thing item one other day position location presence appearance shape size way landscape environment"
)
# In "a tiger cub" and "a cactus plant" the first noun is the thing.
CLASSIFIERS = word_set("cub calf chick pup plant bird face head")
SIDES = frozenset(("top", "front", "side"))
_LETTERS = {ARTICLE: "d", NUMBER: "d", ADVERB: "a", ADJECTIVE: "a", NOUN: "n"}
_NOUN_PHRASE = re.compile("d*[an]*n")


class Thing(NamedTuple):
    name: str
    """The head noun, or the compound that it ends if that is a known name, as "polar bear" is."""
    modifiers: tuple[str, ...]
    start: int
    end: int


class Fact(NamedTuple):
    subject: Thing
    relation: str
    object: Thing | None


def things_in(words: Sequence[Word]) -> list[Thing]:
    things = []
    for start, end in _noun_phrases(tuple([word.tag for word in words])):
        head = words[end - 1].base
        if head in MEASURES and end < len(words) and words[end].base == "of":
            continue
        modifiers = [word.base for word in words[start : end - 1] if word.tag in (NOUN, ADJECTIVE)]
        if modifiers and kinds_of(compound := f"{modifiers[-1]} {head}"):
            head, modifiers = compound, modifiers[:-1]
        elif modifiers and head in CLASSIFIERS and words[end - 2].tag == NOUN and _is_species(modifiers[-1]):
            head, modifiers = modifiers[-1], modifiers[:-1]
        things.append(Thing(head, tuple(modifiers), start, end))
    return things


def _is_species(name: str) -> bool:
    """A baby bird is no baby, and a house plant no house."""
    return not kinds_of(name).isdisjoint(("<animal>", "<flower>", "<warm-climate plant>", "<fruit or vegetable>"))


@lru_cache(maxsize=1 << 17)
def _noun_phrases(tags: tuple[str, ...]) -> list[tuple[int, int]]:
    return [found.span() for found in _NOUN_PHRASE.finditer("".join(_LETTERS.get(tag, " ") for tag in tags))]


def relation_in(words: Sequence[Word]) -> str:
    """The last verb and the prepositions after it: "is trying to climb up" gives "climb up"."""
    kept: list[str] = []
    for at, word in enumerate(words):
        last = words[at - 1].base if at else ""
        if word.tag == VERB or (word.tag == PREPOSITION and last in ("it", "them")):
            kept = [word.base]
        elif word.base == "of" and last in MEASURES and last not in SIDES:
            continue
        elif word.tag == PREPOSITION or (word.tag == NOUN and word.base in SIDES):
            kept.append(word.base)
    return " ".join(kept)


def facts_in(words: Sequence[Word]) -> Iterator[Fact]:
    """A relation belongs to its clause's subject, unless it hangs on the thing just before it."""
    things = things_in(words)
    subject, relation, shared = things[0] if things else None, "", ""
    for before, thing in zip(things, [*things[1:], None], strict=False):
        assert subject
        between = words[before.end : thing.start if thing else len(words)]
        tags = [word.tag for word in between]
        # "The picture shows a dog on a bed" is about the dog.
        if subject.name in FILLERS or (between and _hangs_on(between[0], before, subject, relation)):
            subject = before
        if own := relation_in(between):
            relation, shared = own, shared if own == "of" else own
            if thing and own == "of":
                yield Fact(before, own, thing)
            elif thing or VERB in tags:
                yield Fact(subject, own, thing)
        elif thing and {CONJUNCTION, MARK} & set(tags):
            if _starts_clause(words, thing) or not shared:
                subject, relation, shared = thing, "", ""
            else:
                yield Fact(subject, shared, thing)


def _hangs_on(word: Word, before: Thing, subject: Thing, relation: str) -> bool:
    """In "a horse near a man wearing a hat" the man wears it. In "a man with a bag sitting down" the man sits."""
    if word.tag != VERB:
        return word.tag == WHICH
    if _is_alive(subject) and not _is_alive(before):
        return False
    return relation in ("with", "of") or ("<person>" in kinds_of(before.name) and word.text.endswith("ing"))


def _is_alive(thing: Thing) -> bool:
    return not kinds_of(thing.name).isdisjoint(("<person>", "<animal>"))


def _starts_clause(words: Sequence[Word], thing: Thing) -> bool:
    """As "a dog" does in "a man sits and a dog runs", but not in "a man with a hat and a dog runs"."""
    verbs = [at for at, word in enumerate(words) if word.tag in (BE, VERB)]
    return thing.end in verbs[1:]


def outline(words: Sequence[Word]) -> str:
    """Things and what lies between them, as "dog|lie on|grass": all that the default mode needs of a rule."""
    parts, end = [], None
    for thing in things_in(words):
        parts += [thing.name] if end is None else [relation_in(words[end : thing.start]), thing.name]
        end = thing.end
    if len(parts) == 1 and (action := relation_in(words[end:])):
        parts.append(action)
    return "|".join(parts)
