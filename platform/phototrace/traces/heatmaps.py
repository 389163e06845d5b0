"""Where a picture looks pasted, filled in or drawn anew, by a small head on the backbone's patch features."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phototrace.errors import UnavailableError
from phototrace.images import Pixels
from phototrace.models.backbone import PatchFeatures, load_backbone
from phototrace.models.folder import read_card, read_model_file
from phototrace.models.runtime import open_onnx

KIND = "traces"
SHIPPED = Path(__file__).with_name("head")
ONNX = "network.onnx"
KINDS = ("pasted", "filled", "redrawn")
PATCHES = 640
PEAK_PATCHES = 4


@dataclass(frozen=True)
class Traces:
    """Each map is (rows, columns) of log odds, and spans the whole picture."""

    pasted: np.ndarray
    filled: np.ndarray
    redrawn: np.ndarray

    @property
    def forged(self) -> np.ndarray:
        """Pasted or filled."""
        return np.logaddexp(self.pasted, self.filled)

    @property
    def peak(self) -> float:
        return peak_of(self.forged)


def find_traces(pixels: Pixels) -> Traces | None:
    """None where the backbone is not on this machine and cannot be fetched."""
    try:
        backbone = load_backbone()
    except UnavailableError:
        return None
    return traces_in(backbone.describe(pixels, PATCHES))


def traces_in(features: PatchFeatures, head: Path | None = None) -> Traces:
    """`head` is a model's folder, in place of the shipped one."""
    folder = (head or SHIPPED).absolute()
    logits = _session(folder, read_card(folder, KIND).id).run(None, {"features": features.layers[None]})[0]
    return Traces(*logits[:, 0].mean(0))


def peak_of(values: np.ndarray) -> float:
    return float(np.sort(values, axis=None)[-PEAK_PATCHES:].mean())


@functools.lru_cache(maxsize=2)
def _session(folder: Path, _id: str) -> Any:
    return open_onnx(read_model_file(folder, read_card(folder, KIND), ONNX))
