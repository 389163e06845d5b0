"""Random choices for edits."""

import math
import random
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Chance(random.Random):
    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def signed(self, low: float, high: float) -> float:
        """Either sign, with small sizes as likely as large ones on a log scale."""
        return self.choice((-1, 1)) * self.spread(low, high)

    def spread(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def colour(self) -> tuple[int, int, int]:
        anything = (self.randrange(256), self.randrange(256), self.randrange(256))
        return self.choices([(0, 0, 0), (255, 255, 255), anything], (4, 4, 2))[0]

    def arrays(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))
