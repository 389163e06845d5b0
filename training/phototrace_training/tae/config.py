"""The settings of an embedding run, and their presets."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from phototrace.errors import InputError
from phototrace.provenance.baselines.frames import Sampling
from phototrace_training.config import Config

Measure = Literal["precision", "eo"]
"""What models are ranked by. Never the loss, which smaller margins lower by themselves."""


def check_margins(mu1: float, mu2: float, mu3: float) -> None:
    if not mu1 > mu2 > mu3:
        raise InputError(f"margins must be mu1 > mu2 > mu3, not {mu1}, {mu2}, {mu3}")


class TaeConfig(Config, frozen=True):
    network: Literal["compact", "paper"] = "compact"
    sampling: Sampling = "aligned"
    mu1: float = Field(default=0.093, gt=0, lt=2)
    mu2: float = Field(default=0.087, gt=0)
    mu3: float = Field(default=0.085, gt=0)
    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=256, ge=8)
    """Quadruplets in a step, over all workers."""
    negatives: int = Field(default=64, ge=1)
    """A negative is the hardest of this many patches from other photos."""
    learning_rate: float = Field(default=0.3, gt=0)
    momentum: float = Field(default=0.9, gt=0, lt=1)
    weight_decay: float = Field(default=0, ge=0)
    patience: int = Field(default=2, ge=0)
    """Validations without a lower loss that are borne before the learning rate falls tenfold."""
    validate_every: int = Field(default=100, ge=1)
    validation_quadruplets: int = Field(default=4096, ge=8)
    validation_share: float = Field(default=0.15, gt=0, lt=1)
    cases: Path | None = None
    """Labelled provenance cases, on which each validation also measures edge overlap."""
    rank_by: Measure = "precision"
    seed: int = Field(default=0, ge=0)

    @field_validator("cases")
    @classmethod
    def _absolute(cls, cases: Path | None) -> Path | None:
        return cases and cases.absolute()

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_margins(self.mu1, self.mu2, self.mu3)
        if self.rank_by == "eo" and self.cases is None:
            raise ValueError("ranking by eo needs --cases, such as `phototrace synth cases` makes")
        return self


PAPER_EPOCH = 350_000 // 4 // 128
"""Steps in which the paper's 350,000 patches would be seen once."""

PRESETS = {
    "compact": TaeConfig(),
    "paper": TaeConfig(
        network="paper",
        sampling="upright",
        steps=100 * PAPER_EPOCH,
        validate_every=PAPER_EPOCH,
        batch=128,
        negatives=1,
        learning_rate=0.01,
        patience=5,
    ),
}
