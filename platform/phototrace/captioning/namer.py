"""Naming what a detector has boxed, and weighing whether the rest of the picture suggests such a thing.

The detector knows 80 classes, so to it a tiger is a zebra and a raccoon is a cat.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from scipy.special import log_softmax, softmax

from phototrace.captioning.detector import Detection
from phototrace.captioning.region_encoder import RegionEncoder
from phototrace.commonsense.kinds import has_a_place, kinds_of
from phototrace.images import Pixels

NAMES_FILE = Path(__file__).with_name("data") / "names.safetensors"
DETECTORS_VOTE = 1.0
"""Added to the logit of the detector's own class."""
MIN_CONFIDENCE = 0.6
PERSON = "person"
TEMPERATURE = 4
"""Surroundings suggest many things at once, where a crop shows one."""


@dataclass(frozen=True)
class Names:
    names: list[str]
    vectors: NDArray
    """[names, 768]: SigLIP's text vectors, times its logit scale."""
    usual_surroundings: NDArray
    """The mean over genuine photos."""
    to_log_odds: NDArray
    """Slope and offset, fitted to tell an object's own surroundings from another photo's."""

    @classmethod
    def shipped(cls) -> Names:
        with safe_open(NAMES_FILE, "np") as file:
            arrays = {key: file.get_tensor(key).astype(np.float32) for key in file.offset_keys()}
            return cls(json.loads(file.metadata()["names"]), **arrays)

    def rename(self, found: Detection, seen: NDArray) -> Detection | None:
        chances = softmax(self.vectors @ seen + DETECTORS_VOTE * np.equal(self.names, found.label))
        best = self.names[chances.argmax()]
        # Doubt between a leopard and a jaguar changes nothing that the rules say.
        alike = [(kinds_of(name) or name) == (kinds_of(best) or best) for name in self.names]
        sure = min(1.0, float(chances[alike].sum()))
        return replace(found, label=best, confidence=found.confidence * sure) if sure >= MIN_CONFIDENCE else None

    def misfit(self, name: str, surroundings: NDArray) -> float:
        """The log odds that the thing belongs in another photo. A plain or blurred background says little."""
        chances = log_softmax(self.vectors @ (surroundings - self.usual_surroundings) / TEMPERATURE)
        surprise = -chances[self.names.index(name)] - np.log(len(chances))
        return float(np.polyval(self.to_log_odds, surprise))


def can_misfit(name: str) -> bool:
    return name != PERSON and has_a_place(name)


class Namer:
    def __init__(self, encoder: RegionEncoder, names: Names) -> None:
        self.encoder, self.names = encoder, names

    def name(self, pixels: Pixels, detections: Sequence[Detection]) -> list[Detection]:
        """Leaves out what it cannot name with confidence. A person is never called anything else."""
        named = (x if x.label == PERSON else self.names.rename(x, self.encoder.at(pixels, x.box)) for x in detections)
        return [one for one in named if one]

    def misfit(self, pixels: Pixels, named: Detection, detections: Sequence[Detection]) -> float | None:
        """`detections` are the detector's own. None for what can be anywhere."""
        if not can_misfit(named.label):
            return None
        return self.names.misfit(named.label, self.encoder.around(pixels, named.box, detections))
