"""The settings of a DenseCap run, and their presets."""

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from phototrace_training.config import Config, changed


class DenseCapConfig(Config, frozen=True):
    network: Literal["siglip", "small", "paper"] = "small"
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
    text_batch: int = Field(default=0, ge=0)
    """For the siglip network: captions without images in a step, on each worker."""
    things: Path | None = None
    """For the siglip network: what it can name, in place of data/things.txt and in the same form."""
    report_every: int = Field(default=50, ge=1)
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _fits_the_network(self) -> DenseCapConfig:
        if self.network == "siglip" and (self.backbone_weights or self.backbone_after is not None):
            raise ValueError("SigLIP comes from the model hub and never learns; leave out the backbone's settings")
        return self


PAPER_EPOCH = 77_000

PRESETS = {
    "small": DenseCapConfig(),
    "siglip": DenseCapConfig(network="siglip", steps=1200, batch=1, learning_rate=3e-3, augment=False, text_batch=256),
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
    # A forgery has one box, so it would teach that nothing else in it is an object. Only the captions learn.
    "siglip": DenseCapConfig.model_validate(
        _FORGERIES
        | {"network": "siglip", "steps": 150, "batch": 2, "learning_rate": 1e-4, "weight_decay": 0, "augment": False}
        | {f"{name}_weight": 0 for name in ("proposal_objectness", "proposal_box", "objectness", "box")}
    ),
    "paper": changed(PRESETS["paper"], _FORGERIES | {"steps": 5000, "backbone_after": None}),
}
