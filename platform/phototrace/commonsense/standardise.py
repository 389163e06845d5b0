"""The paper's standardisation: adjectives and articles go, and the other words take their base form."""

import gzip
import html
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from phototrace.commonsense import vocabulary
from phototrace.commonsense.kinds import kinds_of
from phototrace.commonsense.vocabulary import (
    ADJECTIVE,
    ADVERB,
    ARTICLE,
    CONJUNCTION,
    MARK,
    NOUN,
    NUMBER,
    VERB,
    base_form,
    classes,
)

DATA = Path(__file__).with_name("data")
TAGGER = DATA / "tagger.json.gz"
OPEN_TAGS = (NOUN, VERB, ADJECTIVE, ADVERB)
DROPPED = {ADJECTIVE, ADVERB, ARTICLE, NUMBER, MARK}

_TOKEN = re.compile(r"[^\W_]+(?:-[^\W_]+)*|'(?:s|re)\b|[,;:.&]")
_MARKUP = re.compile(r"</?(a|b|br|div|em|i|li|p|span|strong|u)( [^<>]*)?/?>|\x1b\[[0-9;]*m", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"))

Context = tuple[str, str, str, str, str]
"""The two tags before a word, the word, and the classes of the two words after it."""


class Word(NamedTuple):
    text: str
    tag: str
    base: str


def tokenise(caption: str) -> list[str]:
    caption = html.unescape(_MARKUP.sub(" ", caption))
    if not caption.isascii():
        caption = unicodedata.normalize("NFKC", caption).translate(_INVISIBLE).replace("\u2019", "'")
    return _TOKEN.findall(caption.lower().replace("n't", " not"))


def is_english(text: str) -> bool:
    """Whether the dictionary knows a third of the words. The rest may be names."""
    words = [token for token in tokenise(text) if token.isalpha()]
    return 3 * sum(not classes(word).startswith("-") or bool(kinds_of(word)) for word in words) >= max(1, len(words))


def tag_words(caption: str) -> list[Word]:
    tokens = tokenise(caption)
    ahead = [*map(classes, tokens), MARK, MARK]
    words: list[Word] = []
    earlier, last = MARK, MARK
    for at, token in enumerate(tokens):
        if token in _NAME_STARTS and _starts_name(tokens[at : at + 2], ahead[at + 2]):
            word = Word(token, NOUN, token)
        elif at and words[-1].text in _NAME_STARTS and _starts_name(tokens[at - 1 : at + 1], ahead[at + 1]):
            word = _word(token, NOUN)
        elif "-" in ahead[at]:
            word = _open_word((earlier, last, token, ahead[at + 1], ahead[at + 2]))
        else:
            word = _word(token, ahead[at])
        if last == CONJUNCTION and earlier == word.tag == ADJECTIVE:
            words[-1] = _word(words[-1].text, ADVERB)  # The "and" of "black and white" goes with them.
        words.append(word)
        earlier, last = last, word.tag
    return words


def standardise(caption: str) -> str:
    return standard_text(tag_words(caption))


def standard_text(words: Sequence[Word]) -> str:
    return " ".join([word.base for word in words if word.tag not in DROPPED])


def features(context: Context) -> Iterator[str]:
    earlier, last, word, following, further = context
    own = classes(word)
    for name, focus in (("word", word), ("class", own)):
        yield f"{name} {focus}"
        yield f"{name} {focus} after {last}"
        yield f"{name} {focus} before {following}"
    yield f"ending {word[-3:]}"
    yield f"between {last} {following}"
    yield f"class {own} between {last} {following}"
    yield f"class {own} after {earlier} {last}"
    yield f"class {own} before {following} {further}"


_NAME_STARTS = {first for first, _ in vocabulary.NAMES}


def _starts_name(pair: list[str], following: str) -> bool:
    """Not so in "a zebra crossing a river"."""
    if len(pair) < 2 or (pair[1].endswith("ing") and following == ARTICLE):
        return False
    return (pair[0], _word(pair[1], NOUN).base) in vocabulary.NAMES


@lru_cache(maxsize=1 << 20)
def _open_word(context: Context) -> Word:
    """A tag depends on so little that millions of captions share few contexts, and each is worked out once."""
    weights = [own for feature in features(context) if (own := _perceptron().get(feature))]
    return _word(context[2], max(OPEN_TAGS, key=lambda tag: (sum(own.get(tag, 0) for own in weights), tag)))


@lru_cache(maxsize=1 << 18)
def _word(text: str, tag: str) -> Word:
    return Word(text, tag, base_form(text, tag))


@cache
def _perceptron() -> dict[str, dict[str, int]]:
    """NLTK learnt these weights, but takes seconds to import. They are whole numbers, so machines add them alike."""
    return json.loads(gzip.decompress(TAGGER.read_bytes()))


def with_article(name: str) -> str:
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
