"""The settings of a DenseCap run, and their presets."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from phototrace_training.config import Config, changed


class DenseCapConfig(Config, frozen=True):
    network: Literal["small", "paper"] = "small"
    backbone_weights: Path | None = None
    """The backbone's safetensors file, in place of the model hub's."""
    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=3, ge=1)
    """Images in a step, on each worker."""
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    backbone_after: int | None = Field(default=None, ge=0)
    """The step after which the backbone learns too. By default it never does."""
    backbone_learning_rate: float = Field(default=1e-5, gt=0)
    proposal_objectness_weight: float = Field(default=1, ge=0)
    proposal_box_weight: float = Field(default=1, ge=0)
    objectness_weight: float = Field(default=1, ge=0)
    box_weight: float = Field(default=1, ge=0)
    caption_weight: float = Field(default=1, ge=0)
    min_word_count: int = Field(default=2, ge=1)
    """Rarer words become unknown."""
    repeat: int = Field(default=1, ge=1, le=100)
    """How many times each region stands in its image."""
    augment: bool = True
    """Mirror images and vary their size."""
    report_every: int = Field(default=50, ge=1)
    seed: int = Field(default=0, ge=0)


PAPER_EPOCH = 77_000

PRESETS = {
    "small": DenseCapConfig(),
    "paper": DenseCapConfig(
        network="paper",
        steps=8 * PAPER_EPOCH,
        batch=1,
        learning_rate=1e-5,
        weight_decay=1e-6,
        backbone_after=PAPER_EPOCH,
        backbone_learning_rate=1e-6,
        proposal_objectness_weight=0.1,
        proposal_box_weight=0.05,
        objectness_weight=0.1,
        box_weight=0.1,
        min_word_count=15,
        augment=False,
        report_every=1000,
    ),
}

_FORGERIES = {"repeat": 5, "min_word_count": 1}
FINETUNING = {
    "small": changed(PRESETS["small"], _FORGERIES | {"steps": 300, "learning_rate": 1e-3}),
    "paper": changed(PRESETS["paper"], _FORGERIES | {"steps": 5000, "backbone_after": None}),
}
