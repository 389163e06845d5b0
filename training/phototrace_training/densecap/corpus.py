"""The text that a DenseCap on SigLIP learns to write: people's captions cut to one relation, and composed ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from phototrace.captioning.densecap.text_space import Name
from phototrace.commonsense.facts import FILLERS, things_in
from phototrace.commonsense.kinds import kinds_of
from phototrace.commonsense.patterns import names_of
from phototrace.commonsense.standardise import standardise, tag_words, with_article
from phototrace.commonsense.vocabulary import ADJECTIVE, ADVERB, ARTICLE, BE, NOUN, PREPOSITION, VERB, word_set
from phototrace.errors import InputError
from phototrace.tables import read_lines

THINGS = Path(__file__).with_name("data") / "things.txt"
ADULTS = word_set("man woman lady guy player couple male female")
CHILDREN = word_set("boy girl kid toddler")
UNCOUNTED = word_set(
    "grass moss bread cheese rice corn food pasta spaghetti soup cereal sushi meat bacon broccoli lettuce paper smoke "
    "fire lightning fabric wood sand snow water text jewelry coral cattle scissors sunglasses stairs chess"
)
MAX_PHRASE_WORDS = 6
USUAL_WEIGHT, ANYWHERE_WEIGHT = 2.0, 0.25
"""How often a composed caption is drawn. One that people wrote is drawn by the square root of its count."""

type Caption = tuple[str, str]
"""A subject's name, and the phrase after it."""


@dataclass(frozen=True)
class Corpus:
    names: list[Name]
    phrases: list[str]
    objects: list[int]
    """The number of the name that each phrase ends in, or -1."""
    places: list[str]
    weights: dict[Caption, float]
    normal: Counter[Caption]
    """Those that people wrote or that things.txt calls usual."""

    def normal_captions(self) -> Iterator[str]:
        return (f"{opening(thing)} {phrase}" for thing, phrase in self.normal.elements())


def build_corpus(captions: Iterable[str], phrases: int, things_file: Path | None = None) -> Corpus:
    usual, unusual, places = _listed(things_file or THINGS)
    things = sorted({thing for thing, _ in usual} - {"animal"})
    known, composed = set(things), [(thing, place) for thing in things for place in places] + unusual
    said = [one for one in map(first_relation, captions) if one and one[0] in known]
    listed = [phrase for _, phrase in usual + composed]
    wording = _wordings([*listed, *(phrase for phrase, _ in Counter(phrase for _, phrase in said).most_common())])
    written = Counter((thing, wording[phrase]) for thing, phrase in said)
    by_subjects = [phrase for phrase, _ in Counter(phrase for _, phrase in written).most_common()]
    numbers = {phrase: n for n, phrase in enumerate(list(dict.fromkeys(listed + by_subjects))[:phrases])}
    weights: dict[Caption, float] = defaultdict(float)
    for caption, weight in (
        *((one, ANYWHERE_WEIGHT) for one in composed),
        *((one, USUAL_WEIGHT) for one in usual),
        *((one, count**0.5) for one, count in written.items()),
    ):
        if caption[0] in known and caption[1] in numbers:
            weights[caption] += weight
    groups = {kinds: n for n, kinds in enumerate(dict.fromkeys(map(_kinds, things)))}
    names = [Name(thing, opening(thing), groups[_kinds(thing)]) for thing in things]
    ends = ((found[-1].name if (found := things_in(tag_words(phrase))) else "") for phrase in numbers)
    objects = [things.index(name) if name in known else -1 for name in map(_general, ends)]
    normal = Counter({one: count for one, count in (written + Counter(usual)).items() if one in weights})
    return Corpus(names, list(numbers), objects, places, dict(weights), normal)


def opening(name: str) -> str:
    return name if name in UNCOUNTED else with_article(name)


def first_relation(caption: str) -> Caption | None:
    """From "Two brown dogs are lying on the soft grass by a tree" comes ("dog", "lying on the grass")."""
    words = tag_words(caption)
    if len(things := things_in(words)) < 2 or not FILLERS.isdisjoint(thing.name for thing in things[:2]):
        return None
    subject, target = things[:2]
    between = [word for word in words[subject.end : target.start] if word.tag not in (BE, ADJECTIVE, ADVERB)]
    if not between or any(word.tag not in (VERB, PREPOSITION, ARTICLE, NOUN) for word in between):
        return None
    if not (between[0].tag == PREPOSITION or between[0].text.endswith(("ing", "ed"))) or between[0].text == "of":
        return None
    head = [word.text for word in words[target.start : target.end] if word.tag == NOUN]
    head = head[-1:] if " " not in target.name else head
    article = words[target.start].text
    noun = with_article(" ".join(head)) if article in ("a", "an") else " ".join(["the"] * (article == "the") + head)
    phrase = " ".join([*(word.text for word in between), noun])
    return (_general(subject.name), phrase) if head and len(phrase.split()) <= MAX_PHRASE_WORDS else None


def _wordings(phrases: list[str]) -> dict[str, str]:
    """One wording for "on chair", "on a chair" and "on the chairs": the first that has an article."""
    distinct, chosen = list(dict.fromkeys(phrases)), dict[str, str]()
    for phrase in sorted(distinct, key=lambda phrase: {"a", "an", "the"}.isdisjoint(phrase.split())):
        chosen.setdefault(standardise(phrase), phrase)
    return {phrase: chosen[standardise(phrase)] for phrase in distinct}


def _general(name: str) -> str:
    """Sex and age are not guessed."""
    return "person" if name in ADULTS else "child" if name in CHILDREN else name


def _kinds(name: str) -> frozenset[str] | str:
    return kinds_of(name) or name


def _listed(path: Path) -> tuple[list[Caption], list[Caption], list[str]]:
    """The usual captions of a list of things, its unusual ones, and its places."""
    groups: dict[str, list[str]] = {}
    usual: list[Caption] = []
    unusual: list[Caption] = []
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        if not line or line.startswith("#"):
            continue
        subjects, _, listed = line.lower().removeprefix("! ").partition(": ")
        if not (listed and all(term and names_of(term) for term in subjects.split(", "))):
            raise InputError(f'{path}, line {number}: expected things and their phrases, as in "owl: in a tree"')
        phrases = [phrase for term in listed.split(", ") for phrase in groups.get(term, [term])]
        if subjects.startswith("["):
            groups[subjects] = list(dict.fromkeys(phrases))
        else:
            things = sorted(name for term in subjects.split(", ") for name in names_of(term))
            (unusual if line.startswith("!") else usual).extend((one, phrase) for one in things for phrase in phrases)
    if not (usual and "[places]" in groups):
        raise InputError(f'{path} needs a line of things, and one of places, as in "[places]: in a tree, on a roof"')
    return list(dict.fromkeys(usual)), unusual, groups["[places]"]
