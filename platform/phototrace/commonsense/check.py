"""From photos or captions to checks, by any rule set. `check_photos` needs no database."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from phototrace.captioning.captioner import Captioner, open_captioner
from phototrace.captioning.densecap.architecture import SIGLIP
from phototrace.commonsense import judge, starter
from phototrace.commonsense.calibration import Calibration
from phototrace.commonsense.cooccurrence import Embed
from phototrace.commonsense.plausibility import ENTAILMENT_MODEL, LANGUAGE_MODEL, Read, read_captions, with_doubts
from phototrace.commonsense.results import Check, CheckOptions, Described
from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.commonsense.scoring import AnomalyScorer
from phototrace.commonsense.similarity import embed_words, word_model
from phototrace.commonsense.starter_rules import StarterRules
from phototrace.errors import InputError
from phototrace.images import ImageFile, Photo, Skipped, try_load_photo
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.models import backbone

PHOTO_SIDE = 768
DEFAULTS = CheckOptions()

_loading = threading.Lock()


@dataclass
class Checker:
    """One version of one rule set."""

    rules: judge.Rules
    version: int
    embed: Embed = embed_words
    read: Read = read_captions
    loaded: dict[object, Any] = field(default_factory=dict)
    """The scorer and the calibrations, which take seconds to make. Checkers of the same version may share them."""

    @property
    def scorer(self) -> AnomalyScorer:
        with _loading:
            if "scorer" not in self.loaded:
                self.loaded["scorer"] = judge.load_scorer(self.rules, self.embed)
        return self.loaded["scorer"]

    def check(self, images: Sequence[Described], options: CheckOptions) -> list[Check]:
        """The images share a captioner."""
        if not images:
            return []
        if options.mode == "paper":
            verdicts, calibrated_on = judge.judge_as_paper(images, self.rules, options), None
        else:
            calibration = self.calibration(images[0].captioner, options)
            images = self._with_doubts(images, options)
            verdicts = judge.judge_by_weight(images, self.rules, self.scorer, calibration, options)
            calibrated_on = f"{calibration.name} ({calibration.count} photos)"
        return [
            Check(**dict(image), **dict(one), options=options, rules_version=self.version, calibration=calibrated_on)
            for image, one in zip(images, verdicts, strict=True)
        ]

    def calibration(self, captioner: str | None, options: CheckOptions) -> Calibration:
        key = captioner, options.k, options.normal_only, options.rules_only
        if key not in self.loaded:
            name, photos = self.genuine_photos(captioner)
            self.loaded[key] = judge.calibrate(self.scorer, name, self._with_doubts(photos, options), options)
        return self.loaded[key]

    def genuine_photos(self, captioner: str | None) -> tuple[str, list[Described]]:
        return starter.calibration(captioner)

    def _with_doubts(self, images: Sequence[Described], options: CheckOptions) -> Sequence[Described]:
        return images if options.rules_only else with_doubts(images, self.read)


def check_photos(
    files: Sequence[ImageFile], options: CheckOptions = DEFAULTS, captioner: Captioner | None = None
) -> list[Check | Skipped]:
    """One result a file, in order, by the starter rules and the calibration that ships. Nothing is stored."""
    if options.rule_set != DEFAULT_SET:
        raise InputError(f"the rule set {options.rule_set} is in the database; use `phototrace check --set`")
    checker, results = _starter_checker(), describe_photos(files, captioner or _default_captioner())
    judged = (judge.judgeable(one if isinstance(one, Skipped) else one[0]) for one in results)
    return [one if isinstance(one, Skipped) else checker.check([one], options)[0] for one in judged]


def describe_photos(files: Sequence[ImageFile], captioner: Captioner) -> Iterator[tuple[Described, Photo] | Skipped]:
    for file in files:
        photo = try_load_photo(file, max(captioner.max_side, PHOTO_SIDE))
        if isinstance(photo, Skipped):
            yield photo
        elif not photo.has_detail:
            yield Skipped(file=photo.file, reason=TOO_LITTLE_DETAIL)
        else:
            facts = {name: getattr(photo, name) for name in ("file", "sha256", "width", "height", "notes")}
            yield Described(regions=captioner.caption([photo])[0], captioner=captioner.id, **facts), photo


def hub_models() -> list[str]:
    """What a check may download."""
    return [SIGLIP.backbone, backbone.MODEL, word_model(), LANGUAGE_MODEL, ENTAILMENT_MODEL]


@cache
def _starter_checker() -> Checker:
    return Checker(StarterRules(), len(starter.FILES))


_default_captioner = cache(open_captioner)
