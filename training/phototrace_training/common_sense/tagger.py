"""Training the standardiser's tagger on captions whose scene graphs show what each word is, and scoring it.

python -m phototrace_training.common_sense.tagger CAPTIONS.csv [--train]
"""

import gzip
import json
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import typer
from nltk.tag.perceptron import AveragedPerceptron

from phototrace.commonsense.facts import facts_in
from phototrace.commonsense.standardise import OPEN_TAGS, TAGGER, features, standardise, tag_words, tokenise
from phototrace.commonsense.vocabulary import ADJECTIVE, ADVERB, BE, MARK, NOUN, VERB, base_form, classes
from phototrace.tables import read_table

TrainingImage = tuple[str, list[list[str]]]
ROUNDS = 4


def read_examples(path: Path) -> tuple[list[TrainingImage], list[TrainingImage]]:
    """To learn from, and a tenth held out. No caption is in both."""
    parts: tuple[list[TrainingImage], list[TrainingImage]] = [], []
    for _, row in read_table(path, ("caption", "scene_graph")):
        triples = [triple.split(" , ") for triple in re.findall(r"\( (.*?) \)", row["scene_graph"].lower())]
        held_out = zlib.crc32(" ".join(tokenise(row["caption"])).rstrip(" .").encode()) % 10 == 0
        parts[held_out].append((row["caption"], triples))
    return parts


def _roles(triples: list[list[str]]) -> tuple[set[str], set[str], set[str]]:
    """The words that the graph uses as nouns, as attributes and as verbs."""
    nouns, attributes, verbs = set(), set(), set()
    for subject, *rest in triples:
        nouns.update(subject.split())
        if len(rest) == 2 and rest[0] == "is":
            attributes.update(rest[1].split())
        elif len(rest) == 2:
            first, *others = rest[0].split()
            verbs.add(first)
            nouns.update(others, rest[1].split())
    return {base_form(noun, NOUN) for noun in nouns}, attributes, verbs


def true_tags(tokens: list[str], triples: list[list[str]]) -> Iterator[str | None]:
    """None where neither the graph nor the dictionary tells."""
    nouns, attributes, verbs = _roles(triples)
    last: str | None = MARK
    for at, token in enumerate(tokens):
        allowed = classes(token).partition("-")[0].split("|")
        is_noun, is_verb = base_form(token, NOUN) in nouns, base_form(token, VERB) in verbs
        before_word = at + 1 < len(tokens) and "-" in classes(tokens[at + 1])
        if "-" not in classes(token):
            last = classes(token)
        elif token in attributes and not is_noun:
            last = _attribute_tag(token, allowed, last, before_word)
        elif is_noun and is_verb:
            last = VERB if last in (NOUN, BE) and (token.endswith(("ing", "ed")) or token not in nouns) else NOUN
        elif is_noun or is_verb:
            last = NOUN if is_noun else VERB
        elif token.endswith("ing") and last in (NOUN, BE) and VERB in allowed:
            last = VERB
        else:
            last = allowed[0] if len(allowed) == 1 and allowed[0] in OPEN_TAGS else None
        yield last


def _attribute_tag(token: str, allowed: list[str], last: str | None, before_word: bool) -> str:
    """The graphs also call "standing" and the "city" of "city street" attributes."""
    if token.endswith(("ing", "ed")) and VERB in allowed and last in (NOUN, BE) and not before_word:
        return VERB
    if ADJECTIVE not in allowed and NOUN in allowed and not token.endswith(("ing", "ed")):
        return NOUN
    return ADVERB if allowed == [ADVERB] else ADJECTIVE


def train(examples: list[TrainingImage]) -> dict[str, dict[str, int]]:
    cases = []
    for caption, triples in examples:
        tokens = tokenise(caption)
        tags = [MARK, MARK, *true_tags(tokens, triples)]
        ahead = [*map(classes, tokens), MARK, MARK]
        for at, token in enumerate(tokens):
            if "-" in ahead[at] and (tag := tags[at + 2]):
                context = tags[at] or NOUN, tags[at + 1] or NOUN, token, ahead[at + 1], ahead[at + 2]
                cases.append((dict.fromkeys(features(context), 1), tag))
    model, chance = AveragedPerceptron(), random.Random(0)
    model.classes = set(OPEN_TAGS)
    for _ in range(ROUNDS):
        chance.shuffle(cases)
        for seen, tag in cases:
            model.update(tag, model.predict(seen)[0], seen)
    model.average_weights()
    whole = {name: {tag: round(100 * weight) for tag, weight in own.items()} for name, own in model.weights.items()}
    return {name: own for name, own in whole.items() if any(own.values())}


def score(examples: list[TrainingImage]) -> dict[str, float]:
    """Shares of the graphs' words that standardising treats rightly, and of their relations that are found."""
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for example in examples:
        for measure, passed in _trials(*example):
            right[measure] += passed
            total[measure] += 1
    return {measure: round(right[measure] / total[measure], 3) for measure in sorted(total)}


def _trials(caption: str, triples: list[list[str]]) -> Iterator[tuple[str, bool]]:
    tokens, kept = tokenise(caption), standardise(caption).split()
    nouns, attributes, verbs = _roles(triples)
    for token in tokens:
        if "-" not in classes(token):
            continue
        if base_form(token, NOUN) in nouns:
            yield "nouns kept", base_form(token, NOUN) in kept
        elif token in attributes:
            yield "attributes dropped", token not in kept and base_form(token, VERB) not in kept
            if ADJECTIVE in classes(token):
                yield "adjectives dropped", token not in kept
        elif token in verbs or base_form(token, VERB) in verbs:
            yield "verbs in base form", not verbs.isdisjoint({token, base_form(token, VERB)} & set(kept))
    true = {_ends(one[0], one[2]) for one in triples if len(one) == 3 and one[1] != "is"}
    found = {_ends(fact.subject.name, fact.object.name) for fact in facts_in(tag_words(caption)) if fact.object}
    yield from (("related pairs: recall", pair in found) for pair in true)
    yield from (("related pairs: precision", pair in true) for pair in found)


def _ends(*names: str) -> frozenset[str]:
    return frozenset(base_form(name.split()[-1], NOUN) for name in names)


def main(captions: Path, retrain: bool = typer.Option(False, "--train")) -> None:
    learning, held_out = read_examples(captions)
    if retrain:
        TAGGER.write_bytes(gzip.compress(json.dumps(train(learning), sort_keys=True).encode(), mtime=0))
    print(json.dumps({"held-out captions": len(held_out)} | score(held_out), indent=2))


if __name__ == "__main__":
    typer.run(main)
