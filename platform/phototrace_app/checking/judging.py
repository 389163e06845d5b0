"""Judging captions by a stored rule set. What a version takes to load is kept until the version changes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phototrace.captioning.captioner import Captioner
from phototrace.commonsense import judge, starter
from phototrace.commonsense.calibration import MIN_PHOTOS, Calibration
from phototrace.commonsense.doubts import with_doubts
from phototrace.commonsense.results import Check, CheckOptions, Described
from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.commonsense.standardise import standardise
from phototrace.commonsense.weigher import Weigher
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


@dataclass
class _Loaded:
    stamp: str
    weigher: Weigher
    calibrations: dict[tuple[object, ...], Calibration] = field(default_factory=dict)


_loaded: dict[str, _Loaded] = {}
_loading = threading.Lock()


class Judge:
    """One version of one rule set."""

    def __init__(self, row: rule_sets.SetRow, rules: StoredRules) -> None:
        self.row, self.rules = row, rules

    def check(self, images: Sequence[Described], options: CheckOptions) -> list[Check]:
        """The images share a captioner."""
        if not images:
            return []
        if options.mode == "paper":
            verdicts, calibrated_on = judge.judge_as_paper(images, self.rules, options), None
        else:
            calibration = self.calibration(images[0].captioner, options)
            images = _doubted(images, options)
            verdicts = judge.judge_by_weight(images, self.rules, self.loaded().weigher, calibration, options)
            calibrated_on = f"{calibration.name} ({calibration.count} photos)"
        judged_by: dict[str, Any] = {
            "options": options,
            "rules_version": self.row.version,
            "calibration": calibrated_on,
        }
        return [Check(**dict(image), **dict(one), **judged_by) for image, one in zip(images, verdicts, strict=True)]

    def calibration(self, captioner: str | None, options: CheckOptions) -> Calibration:
        loaded, key = self.loaded(), (captioner, options.k, options.normal_only, options.rules_only)
        if key not in loaded.calibrations:
            own = rule_sets.load_calibration(self.rules.session, self.row.id, captioner or "")
            name, photos = own or starter.calibration(as_text=captioner is None)
            genuine = _doubted(self._impartial(photos), options)
            loaded.calibrations[key] = judge.calibrate(loaded.weigher, name, genuine, options)
        return loaded.calibrations[key]

    def _impartial(self, photos: list[Described]) -> list[Described]:
        gave_rules = rule_sets.photos_that_gave_rules(self.rules.session, self.row.id)
        if len(photos := [photo for photo in photos if photo.sha256 not in gave_rules]) < MIN_PHOTOS:
            raise InputError("the calibration's photos have since given rules; run `phototrace calibrate` on others")
        return photos

    def loaded(self) -> _Loaded:
        with _loading:
            kept = _loaded.pop(self.row.name, None)
            if kept is None or kept.stamp != self.row.stamp:
                kept = _Loaded(self.row.stamp, judge.load_weigher(self.rules, word_vectors))
            if len(_loaded) >= SETS_KEPT:
                del _loaded[next(iter(_loaded))]
            _loaded[self.row.name] = kept
            return kept


@contextmanager
def open_judge(rule_set: str) -> Iterator[Judge]:
    with reading(rule_set) as (row, rules):
        yield Judge(row, rules)


def _doubted(images: Sequence[Described], options: CheckOptions) -> Sequence[Described]:
    return images if options.rules_only else with_doubts(images, caption_readings)


def pair_oddness(pairs: Sequence[tuple[str, str]], rule_set: str = DEFAULT_SET) -> list[float]:
    """The logarithm of how much less often than by chance the Normal Rules put each two things together."""
    with open_judge(rule_set) as opened:
        associations = opened.loaded().weigher.associations
    named = [(standardise(first) or first, standardise(second) or second) for first, second in pairs]
    return [company.oddness for company in associations.company(named)]


def calibrate(name: str, photos: Sequence[Described], rule_set: str = DEFAULT_SET) -> int:
    """Sets the threshold for these photos' captioner. Returns how many count: copies and sources of rules do not."""
    with transaction() as session:
        row = open_for_change(session, rule_set)
        gave_rules = rule_sets.photos_that_gave_rules(session, row.id)
        understood = (one for one in map(judge.judgeable, photos) if isinstance(one, Described))
        usable = {one.sha256 or one.file: one for one in understood if one.sha256 not in gave_rules}
        _require_enough(len(usable))
        rule_sets.store_calibration(session, row, photos[0].captioner or "", name, list(usable.values()))
    return len(usable)


def reset_calibration(rule_set: str = DEFAULT_SET) -> None:
    with transaction() as session:
        rule_sets.delete_calibrations(session, open_for_change(session, rule_set))


def calibrate_on_images(
    paths: Sequence[Path], captioner: Captioner, rule_set: str = DEFAULT_SET, progress: Progress = silent
) -> tuple[int, list[Skipped]]:
    files = find_images(paths)
    with reading(rule_set):
        _require_enough(len(files))
    results = describe_all(files, captioner, progress)
    photos = [one for one in results if isinstance(one, Described)]
    name = path_text(paths[0].resolve().name)
    return calibrate(name, photos, rule_set), [one for one in results if isinstance(one, Skipped)]


def _require_enough(photos: int) -> None:
    if photos < MIN_PHOTOS:
        raise InputError(
            f"calibration needs at least {MIN_PHOTOS} different genuine photos that gave no rules, "
            f"and a few hundred are better; there are {photos}"
        )
