"""Turning a scene's weight into a score, by its rank among genuine photos."""

import math
from collections.abc import Sequence

import numpy as np

from phototrace.errors import InputError

MIN_PHOTOS = 19
"""The fewest that can bear out a rate of 5%."""


class Calibration:
    """A score above 1 - r is reached by a share of at most r of photos like these (split conformal prediction)."""

    def __init__(self, name: str, weights: Sequence[float]) -> None:
        self.name, self.count = name, len(weights)
        self.weights = np.sort(weights)

    def score(self, weight: float) -> float:
        """The share of genuine photos that are less odd. Between and beyond them it still rises with the weight."""
        below = int(self.weights.searchsorted(weight, "left"))
        if below == self.count:
            between = 1 - math.exp(self.weights[-1] - weight)
        elif below == 0:
            between = math.exp(weight - self.weights[0])
        else:
            between = (weight - self.weights[below - 1]) / (self.weights[below] - self.weights[below - 1])
        return float(below + 0.999 * between) / (self.count + 1)

    def threshold(self, false_alarm_rate: float) -> float:
        """A weight above this is flagged."""
        allowed = math.floor(false_alarm_rate * (self.count + 1) + 1e-9)
        if allowed < 1:
            raise InputError(
                f"{self.count} genuine photos cannot set a false-alarm rate of {false_alarm_rate:.2%}; "
                f"run `phototrace calibrate` on at least {math.ceil(1 / false_alarm_rate) - 1}"
            )
        return float(self.weights[-min(allowed, self.count)])
