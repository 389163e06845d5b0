"""Turning captions and people's statements into rules."""

import re

from phototrace.commonsense.facts import outline
from phototrace.commonsense.kinds import is_kind, members
from phototrace.commonsense.patterns import IN, WITH
from phototrace.commonsense.rules import Entry, Kind
from phototrace.commonsense.standardise import standard_text, tag_words
from phototrace.commonsense.vocabulary import ARTICLE, BE, CLOSED_CLASS, NOUN, PREPOSITION, VERB, base_form
from phototrace.errors import InputError

MAX_CAPTION_WORDS = 10
MIN_RULE_WORDS = 3
MAX_RULE_LETTERS = 300
_TERM = re.compile(r"<[^<>]*>|[^\W_]+")


def normal_entry(caption: str, count: int = 1) -> Entry | None:
    """None for what the paper leaves out of NR."""
    if "<" in caption and any(term in members() or term in (IN, WITH) for term in _TERM.findall(caption.lower())):
        raise InputError("only an abnormal rule can speak of kinds in angle brackets")
    words = caption.split()
    if len(words) - (words[-1:] == ["."]) > MAX_CAPTION_WORDS or len(caption) > MAX_RULE_LETTERS:
        return None
    tagged = tag_words(caption)
    text = standard_text(tagged)
    return Entry(text, "normal", outline(tagged), count) if text.count(" ") + 1 >= MIN_RULE_WORDS else None


def abnormal_entry(caption: str, count: int = 1) -> Entry:
    if len(caption) > MAX_RULE_LETTERS:
        raise InputError(f"a rule has at most {MAX_RULE_LETTERS} letters")
    if any(map(is_kind, terms := _TERM.findall(caption.lower()))):
        parts = _general_outline([term for term in terms if CLOSED_CLASS.get(term) not in (ARTICLE, BE)])
        return Entry(" ".join(parts), "abnormal", "|".join(parts), count)
    tagged = tag_words(caption)
    text, shape = standard_text(tagged), outline(tagged)
    if "|" not in shape:
        raise InputError(
            f"{caption!r} standardises to {text!r}, which would flag every picture of it; "
            "adjectives are dropped, so say what the thing does or where it is"
        )
    return Entry(text, "abnormal", shape, count)


def stated_entry(statement: str, kind: Kind) -> Entry:
    """A rule that a person asks for is never dropped in silence."""
    if kind == "abnormal":
        return abnormal_entry(statement)
    if entry := normal_entry(statement):
        return entry
    raise InputError(
        f"a normal rule has at most {MAX_CAPTION_WORDS} words, and at least {MIN_RULE_WORDS} "
        "once adjectives and articles are gone"
    )


def _general_outline(terms: list[str]) -> list[str]:
    for term in terms:
        if is_kind(term) and term not in members() and term not in (IN, WITH):
            raise InputError(f"{term} is not a kind; `phototrace rules kinds` lists them")
    split = next((at for at, term in enumerate(terms) if term in (IN, WITH)), None)
    if split is not None:
        parts = [_name(terms[:split]), terms[split], _name(terms[split + 1 :])]
    else:
        has_object = len(terms) > 2 and CLOSED_CLASS.get(terms[-1]) != PREPOSITION
        relation = terms[1:-1] if has_object else terms[1:]
        parts = [_name(terms[:1]), " ".join(base_form(word, VERB) for word in relation if not is_kind(word))]
        parts += [_name(terms[-1:])] * has_object
    if (
        not all(parts)
        or sum(map(is_kind, parts)) != sum(map(is_kind, terms))
        or any(" <" in one or "> " in one for one in parts)
    ):
        raise InputError("a general rule is a subject, a relation and perhaps an object, as in <fish> <in> <desert>")
    return parts


def _name(terms: list[str]) -> str:
    return " ".join([*terms[:-1], *(base_form(last, NOUN) for last in terms[-1:])])
