"""What is known about a word before its sentence is read: its possible classes and base forms."""

from functools import lru_cache

import lemminflect

NOUN, VERB, ADJECTIVE, ADVERB = "NOUN", "VERB", "ADJ", "ADV"
ARTICLE, NUMBER, BE, PREPOSITION, CONJUNCTION, PRONOUN, WHICH, MARK = (
    "DET",
    "NUM",
    "BE",
    "ADP",
    "CONJ",
    "PRON",
    "WH",
    ".",
)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CLOSED = {
    ARTICLE: "a an the this these those some several many few each every another other both all any its his her their "
    "my our your 's such much more most",
    NUMBER: "one two three four five six seven eight nine ten eleven twelve twenty dozen hundred",
    BE: "is are was were be been being am 're",
    PREPOSITION: "on in at of with by to from into onto over under above below behind beside near next between among "
    "amid across along alongside around against through toward towards inside outside within without beneath "
    "underneath atop upon up down off out for past beyond during like about after before throughout via",
    CONJUNCTION: "and or but while as when where because if so &",
    PRONOUN: "it he she they them him itself himself herself themselves i we you there someone something no not",
    WHICH: "that which who whose what",
    ADVERB: "very also just really quite too together",
    MARK: ", ; : .",
}
CLOSED_CLASS = {word: tag for tag, words in _CLOSED.items() for word in words.split()}

# The adjective is part of the name: a polar bear is not a bear that happens to be polar.
NAMES = {
    tuple(name.split())
    for name in (
        *("polar bear", "hot dog", "hot air", "arctic fox", "outer space", "living room", "dining room"),
        *("teddy bear", "washing machine", "bathing suit", "flying saucer", "parking lot", "parking meter"),
        *("ice cream", "light bulb", "french fry", "remote control", "wild boar", "sea lion", "killer whale"),
        "zebra crossing",
    )
}
_NOUN_BASES = {"people": "person", "men": "man", "women": "woman", "leaves": "leaf", "skis": "ski", "skies": "sky"}
_NOUN_BASES |= {word: word for word in word_set("woods indoors outdoors pants jeans shorts scissors")}
_VERB_BASES = {"laying": "lay", "lying": "lie", "skiing": "ski", "lay": "lay", "saw": "saw", "has": "have"}


@lru_cache(maxsize=1 << 18)
def classes(word: str) -> str:
    """The word's closed class, or all the open classes that the dictionary allows it."""
    if word in CLOSED_CLASS:
        return CLOSED_CLASS[word]
    if word[0].isdigit():
        return NUMBER
    ending = next((ending for ending in ("ing", "ed", "ly", "s", "y") if word.endswith(ending)), "")
    return f"{'|'.join(sorted(lemminflect.getAllLemmas(word)))}-{ending}{'-' * ('-' in word)}"


def base_form(word: str, tag: str) -> str:
    if tag == BE:
        return "be"
    if tag not in (NOUN, VERB):
        return word
    if known := (_NOUN_BASES if tag == NOUN else _VERB_BASES).get(word):
        return known
    lemmas = lemminflect.getAllLemmas(word)
    if tag in lemmas:
        return lemmas[tag][0]
    return _without_ending(word, tag)


def _without_ending(word: str, tag: str) -> str:
    """By spelling alone: the dictionary's own guesser is a neural network, whose answers could vary by machine."""
    if tag == VERB:
        for ending in ("ing", "ed"):
            if word.endswith(ending) and len(word) > len(ending) + 2:
                return word.removesuffix(ending)
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")) else word
