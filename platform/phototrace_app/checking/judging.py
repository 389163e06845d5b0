"""Judging captions by a stored rule set. What a version takes to load is kept until the version changes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phototrace.captioning.captioner import Captioner, without_precision
from phototrace.commonsense import judge
from phototrace.commonsense.calibration import MIN_PHOTOS
from phototrace.commonsense.check import Checker
from phototrace.commonsense.results import Described
from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.commonsense.standardise import standardise
from phototrace.errors import InputError
from phototrace.images import Skipped, find_images
from phototrace.progress import Progress, silent
from phototrace.text import path_text
from phototrace_app.checking.captioning import describe_all
from phototrace_app.checking.rule_sets import open_for_change, reading
from phototrace_app.checking.text_vectors import caption_readings, word_vectors
from phototrace_app.database import transaction
from phototrace_db import rule_sets
from phototrace_db.rule_queries import StoredRules

SETS_KEPT = 4


class Judge(Checker):
    """A checker whose rules and calibrations are in the database."""

    rules: StoredRules

    def __init__(self, row: rule_sets.SetRow, rules: StoredRules, earlier: Judge | None) -> None:
        self.row, self.stamp = row, row.stamp
        loaded = earlier.loaded if earlier and earlier.stamp == row.stamp else {}
        super().__init__(rules, row.version, word_vectors, caption_readings, loaded)

    def genuine_photos(self, captioner: str | None) -> tuple[str, list[Described]]:
        own = rule_sets.load_calibration(self.rules.session, self.row.id, without_precision(captioner or ""))
        name, photos = own or super().genuine_photos(captioner)
        gave_rules = rule_sets.photos_that_gave_rules(self.rules.session, self.row.id)
        if len(photos := [photo for photo in photos if photo.sha256 not in gave_rules]) < MIN_PHOTOS:
            raise InputError("the calibration's photos have since given rules; run `phototrace calibrate` on others")
        return name, photos


_latest: dict[str, Judge] = {}
_opening = threading.Lock()


@contextmanager
def open_judge(rule_set: str) -> Iterator[Judge]:
    with reading(rule_set) as (row, rules):
        with _opening:
            _latest[row.name] = opened = Judge(row, rules, _latest.pop(row.name, None))
            if len(_latest) > SETS_KEPT:
                del _latest[next(iter(_latest))]
        yield opened


def pair_oddness(pairs: Sequence[tuple[str, str]], rule_set: str = DEFAULT_SET) -> list[float]:
    """The logarithm of how much less often than by chance the Normal Rules put each two things together."""
    with open_judge(rule_set) as opened:
        cooccurrences = opened.scorer.cooccurrences
    named = [(standardise(first) or first, standardise(second) or second) for first, second in pairs]
    return [counts.oddness for counts in cooccurrences.count(named)]


def calibrate(
    name: str, images: Sequence[Described | Skipped], rule_set: str = DEFAULT_SET
) -> tuple[int, list[Skipped]]:
    """Sets the threshold for these images' captioner. Returns how many count, and why each of the others does not."""
    usable: dict[str, Described] = {}
    skipped = []
    with transaction() as session:
        row = open_for_change(session, rule_set)
        gave_rules = rule_sets.photos_that_gave_rules(session, row.id)
        for one in map(judge.judgeable, images):
            if isinstance(one, Skipped):
                skipped.append(one)
            elif one.sha256 in gave_rules:
                skipped.append(Skipped(file=one.file, reason="it gave rules to this set"))
            elif (first := usable.setdefault(one.sha256 or one.file, one)) is not one:
                skipped.append(Skipped(file=one.file, reason=f"a copy of {first.file}"))
        _require_enough(len(photos := list(usable.values())), skipped)
        rule_sets.store_calibration(session, row, without_precision(photos[0].captioner or ""), name, photos)
    return len(photos), skipped


def reset_calibration(rule_set: str = DEFAULT_SET) -> None:
    with transaction() as session:
        rule_sets.delete_calibrations(session, open_for_change(session, rule_set))


def calibrate_on_images(
    paths: Sequence[Path], captioner: Captioner, rule_set: str = DEFAULT_SET, progress: Progress = silent
) -> tuple[int, list[Skipped]]:
    files = find_images(paths)
    with reading(rule_set):
        _require_enough(len(files))
    return calibrate(path_text(paths[0].resolve().name), describe_all(files, captioner, progress), rule_set)


def _require_enough(photos: int, skipped: Sequence[Skipped] = ()) -> None:
    if photos < MIN_PHOTOS:
        left_out = "".join(f" ({len(skipped)} left out, such as {one.file}: {one.reason})" for one in skipped[:1])
        raise InputError(
            f"calibration needs at least {MIN_PHOTOS} different genuine photos that gave no rules, "
            f"and a few hundred are better; there are {photos}{left_out}"
        )
