"""Finding things to cut out and places to put them, and which of these do not belong together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from phototrace.captioning.genome.layout import Corners, TrueRegion
from phototrace.captioning.genome.reading import AnnotatedImage
from phototrace.commonsense.facts import Thing, things_in
from phototrace.commonsense.kinds import kinds_of
from phototrace.commonsense.standardise import Word, tag_words, with_article
from phototrace.images import ImageFile

THING_SHARES = (0.02, 0.6)
LEAST_THING_SIDE = 40
LEAST_PLACE_SHARE = 0.25
OCCURRENCES_KEPT = 20
NAMES_PAIRED = 150
PLACE_WORDS = ("in", "on", "at")
NOT_SURROUNDINGS = frozenset(("<furniture>", "<building>"))

Oddness = Callable[[Sequence[tuple[str, str]]], list[float]]


@dataclass(frozen=True)
class Occurrence:
    file: ImageFile
    corners: Corners
    beside: frozenset[str]
    """Everything that the photo's captions name."""


class Catalogue:
    def __init__(self, images: Iterable[AnnotatedImage]) -> None:
        self.things: dict[str, list[Occurrence]] = defaultdict(list)
        self.places: dict[str, list[Occurrence]] = defaultdict(list)
        self._prepositions: dict[str, Counter[str]] = defaultdict(Counter)
        for image in images:
            read = [(region, words := tag_words(region.caption), things_in(words)) for region in image.regions]
            beside = frozenset(thing.name for _, _, things in read for thing in things)
            for region, words, things in read:
                self._note(image, region, words, things, Occurrence(image.file, region.corners, beside))

    def _note(
        self, image: AnnotatedImage, region: TrueRegion, words: list[Word], things: list[Thing], occurrence: Occurrence
    ) -> None:
        left, top, right, bottom = region.corners
        share = (right - left) * (bottom - top) / (image.width * image.height)
        can_be_cut = THING_SHARES[0] <= share <= THING_SHARES[1] and min(right - left, bottom - top) >= LEAST_THING_SIDE
        for thing in things:
            kinds = kinds_of(thing.name)
            if "<place>" not in kinds or "<furniture>" in kinds:
                if kinds and can_be_cut and len(things) == 1:
                    _keep(self.things[thing.name], occurrence)
            elif not kinds & NOT_SURROUNDINGS:
                if thing.start and (before := words[thing.start - 1].base) in PLACE_WORDS:
                    self._prepositions[thing.name][before] += 1
                if share >= LEAST_PLACE_SHARE:
                    _keep(self.places[thing.name], occurrence)

    def misfits(self, oddness: Oddness, least: float) -> list[tuple[str, str]]:
        """Things and places that the rules hold to be odd together, and that no photo here shows together."""
        pairs = [
            (thing, place)
            for thing, place in product(_commonest(self.things), _commonest(self.places))
            if not any(place in one.beside for one in self.things[thing])
            and not any(thing in one.beside for one in self.places[place])
        ]
        return [pair for pair, odd in zip(pairs, oddness(pairs), strict=True) if odd >= least]

    def caption(self, thing: str, place: str) -> str:
        usual = max(PLACE_WORDS, key=self._prepositions[place].__getitem__)
        return f"{with_article(thing)} {usual} the {place}"


def _keep(occurrences: list[Occurrence], new: Occurrence) -> None:
    if len(occurrences) < OCCURRENCES_KEPT and new not in occurrences:
        occurrences.append(new)


def _commonest(occurrences: dict[str, list[Occurrence]]) -> list[str]:
    return sorted(occurrences, key=lambda name: -len(occurrences[name]))[:NAMES_PAIRED]
