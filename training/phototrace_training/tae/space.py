"""The space of a margin search, in which every point is in order."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from phototrace_training.config import Config

SHARES = ("first", "second", "third")
SHARE_RANGE = (0.001, 0.999)
"""Short of 0 and 1, where two margins would be equal."""


class Search(Config, frozen=True):
    trials: int = Field(default=16, ge=1)
    low: float = Field(default=0.01, gt=0)
    high: float = Field(default=0.1, lt=2)
    learning_rates: tuple[PositiveFloat, PositiveFloat] | None = None
    repeats: int = Field(default=0, ge=0)
    """Fresh seeds on which the winner is set against the settings that the search started from."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for low, high in filter(None, [(self.low, self.high), self.learning_rates]):
            if high - low < 1e-9:
                raise ValueError(f"a range must run from low to high, not from {low} to {high}")
        if self.repeats == 1:
            raise ValueError("repeats must be 0 or at least 2, since one seed shows no spread")
        return self

    def settings(self, draw: Mapping[str, float]) -> dict[str, float]:
        """Each margin is a share of the one above. The roots make uniform shares uniform over all ordered triples."""
        first = draw["first"] ** (1 / 3)
        second = first * draw["second"] ** (1 / 2)
        heights = {"mu1": first, "mu2": second, "mu3": second * draw["third"]}
        margins = {name: self.low + height * (self.high - self.low) for name, height in heights.items()}
        return margins | ({"learning_rate": draw["learning_rate"]} if self.learning_rates else {})
