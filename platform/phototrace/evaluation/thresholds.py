"""What the check would have found at other thresholds. An image that was not judged is wrong at every one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phototrace.commonsense.results import PAPER_K
from phototrace.evaluation.detection import Estimate, ScoredImage, Variant, share

STEPS = 1000


@dataclass(frozen=True)
class Cut:
    """The confusion matrix, with the images in each cell."""

    caught: list[ScoredImage]
    missed: list[ScoredImage]
    false_alarms: list[ScoredImage]
    passed: list[ScoredImage]

    @property
    def detection_rate(self) -> Estimate:
        return share(len(self.caught), len(self.caught) + len(self.missed))

    @property
    def false_alarm_rate(self) -> Estimate:
        return share(len(self.false_alarms), len(self.false_alarms) + len(self.passed))


def cut_at(images: Sequence[ScoredImage], threshold: float) -> Cut:
    """Flags the images that score at least `threshold`."""

    def cell(forged: bool, flagged: bool) -> list[ScoredImage]:
        return [one for one in images if one.forged == forged and (_score(one) >= threshold) == flagged]

    return Cut(cell(True, True), cell(True, False), cell(False, True), cell(False, False))


def own_threshold(images: Sequence[ScoredImage], variant: Variant, false_alarm_rate: float) -> float:
    """The check's own. A calibration has only so many ranks, so it is moved as far as its verdicts show it to lie."""
    stated = 1 - false_alarm_rate if variant.mode == "default" else 1 / (variant.k or PAPER_K)
    judged = [one for one in images if not one.error]
    above_passed = max((math.floor(one.score * STEPS) + 1 for one in judged if not one.flagged), default=0)
    lowest_flagged = min((math.floor(one.score * STEPS) for one in judged if one.flagged), default=STEPS)
    return min(max(round(stated * STEPS), above_passed), lowest_flagged) / STEPS


def roc_curve(images: Sequence[ScoredImage]) -> list[tuple[float, float]]:
    """(false alarm rate, detection rate) as the threshold falls."""
    genuine, forged = (np.sort([_score(one) for one in images if one.forged == kind]) for kind in (False, True))
    thresholds = np.unique(np.concatenate([genuine, forged]))[::-1]
    rates = (1 - scores.searchsorted(thresholds) / len(scores) for scores in (genuine, forged))
    return [(0.0, 0.0), *zip(*(rate.tolist() for rate in rates), strict=True)]


def _score(image: ScoredImage) -> float:
    if image.error:
        return -math.inf if image.forged else math.inf
    return image.score
