"""How well the check tells forged images from genuine ones: the figures of the paper's two tables."""

import math
from collections.abc import Sequence
from datetime import datetime
from statistics import NormalDist

import numpy as np
from pydantic import BaseModel

from phototrace.commonsense.results import PAPER_K, Mode, Verdict
from phototrace.evaluation.summary import CONFIDENCE

Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
KS = (1, PAPER_K, 5, 10)


class Variant(BaseModel, frozen=True):
    mode: Mode = "default"
    k: int | None = None
    normal_only: bool = False

    @property
    def name(self) -> str:
        return f"{self.mode}, k={self.k or 'all'}, {self.rules}"

    @property
    def rules(self) -> str:
        return "NR" if self.normal_only else "NR + AR"


VARIANTS = (
    *(Variant(k=k, normal_only=only) for only in (False, True) for k in (None, *KS)),
    *(Variant(mode="paper", k=k, normal_only=only) for only in (False, True) for k in KS),
)


class Estimate(BaseModel, frozen=True):
    """`low` to `high` is the 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f}-{self.high:.2f})"


class Figures(BaseModel, frozen=True):
    variant: Variant
    true_positive_rate: Estimate
    false_alarms: Estimate
    accuracy: Estimate
    auc: Estimate


class CheckEvaluation(BaseModel, frozen=True):
    format: int = 1
    id: int | None = None
    created_at: datetime | None = None
    dataset: str
    captioner: str | None
    rule_set: str
    rules_version: int
    false_alarm_rate: float
    forged: int
    genuine: int
    failed: int
    figures: list[Figures]


def failed_verdict(forged: bool) -> Verdict:
    """An image that could not be judged counts as wrongly judged, so that no failure improves a figure."""
    return Verdict(score=float(not forged), flagged=not forged, findings=[])


class _Labelled(BaseModel, frozen=True):
    file: str
    sha256: str | None
    forged: bool
    error: str | None = None


class LabelledImage(_Labelled, frozen=True):
    verdicts: dict[str, Verdict]


class ScoredImage(_Labelled, Verdict, frozen=True):
    pass


def figures(variant: Variant, images: Sequence[LabelledImage]) -> Figures:
    forged = [image.verdicts[variant.name] for image in images if image.forged]
    genuine = [image.verdicts[variant.name] for image in images if not image.forged]
    caught, alarms = sum(one.flagged for one in forged), sum(one.flagged for one in genuine)
    return Figures(
        variant=variant,
        true_positive_rate=share(caught, len(forged)),
        false_alarms=share(alarms, len(genuine)),
        accuracy=share(caught + len(genuine) - alarms, len(images)),
        auc=auc([one.score for one in forged], [one.score for one in genuine]),
    )


def share(hits: int, count: int) -> Estimate:
    """With Wilson's interval."""
    value, pull = hits / count, Z**2 / count
    centre, reach = value + pull / 2, math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return Estimate(value=value, low=min(value, max(0, low)), high=max(value, min(1, high)))


def auc(forged: Sequence[float], genuine: Sequence[float]) -> Estimate:
    """The chance that a forged image outscores a genuine one, a tie counting half."""
    ordered = np.sort(genuine)
    wins = (ordered.searchsorted(forged, "left") + ordered.searchsorted(forged, "right")) / (2 * len(ordered))
    return auc_estimate(float(wins.mean()), len(forged), len(genuine))


def auc_estimate(value: float, forged: int, genuine: int) -> Estimate:
    """With Newcombe's score interval (2006, method 5), which keeps its width at an AUC of 1, as Wilson's does."""
    true, others = np.linspace(0, 1, 2001), (forged + genuine) / 2 - 1
    variance = true * (1 - true) * (1 + others * ((1 - true) / (2 - true) + true / (1 + true))) / (forged * genuine)
    plausible = [value, *true[(true - value) ** 2 <= Z**2 * variance].tolist()]
    return Estimate(value=value, low=min(plausible), high=max(plausible))
