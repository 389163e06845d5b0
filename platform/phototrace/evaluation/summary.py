"""The mean of per-case figures, with its spread."""

import math
import statistics
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel

CONFIDENCE = 0.95
SCORE = (0.0, 1.0)
NON_NEGATIVE = (0.0, math.inf)


class Summary(BaseModel, frozen=True):
    """`low` to `high` is the mean's 95% interval, by Student's t. One case has no deviation and no interval."""

    count: int
    mean: float
    deviation: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_moments(
        cls, count: int, mean: float, deviation: float | None, bounds: tuple[float, float] = SCORE
    ) -> Self:
        """From a sample's mean and standard deviation. The interval is cut to the values that the figure can take."""
        from scipy.special import stdtrit

        if count < 2 or deviation is None:
            return cls(count=count, mean=mean)
        reach = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * deviation / math.sqrt(count)
        low, high = max(bounds[0], mean - reach), min(bounds[1], mean + reach)
        return cls(count=count, mean=mean, deviation=deviation, low=low, high=high)

    def __str__(self) -> str:
        return f"{self.mean:.3f}" if self.deviation is None else f"{self.mean:.3f} ± {self.deviation:.3f}"


def summarise(values: Iterable[float], bounds: tuple[float, float] = SCORE) -> Summary:
    """Needs at least one value."""
    sample = [float(value) for value in values]
    deviation = statistics.stdev(sample) if len(sample) > 1 else None
    return Summary.from_moments(len(sample), statistics.mean(sample), deviation, bounds)
