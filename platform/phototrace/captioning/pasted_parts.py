"""The things in a picture that look most pasted, so that they are captioned whether or not a detector boxes them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace.models.backbone import load_backbone
from phototrace.traces.heatmaps import PATCHES, peak_of, traces_in

MOST_PARTS = 2
LEAST_PASTED = -1.5
"""Log odds. Half of all genuine photos have no trace so strong, and a second part needs one."""
FALL = 2.0
"""A trace ends where its log odds have fallen this far below its peak."""
ALIKE = 0.3
"""The cosine above which a patch shows the same kind of thing as the trace."""


class PastedPart(NamedTuple):
    corners: list[float]
    """In shares of the width and height."""
    log_odds: float
    alike: np.ndarray
    """(rows, columns): the part and all else of its kind, so that one zebra does not vouch for another."""


def pasted_parts(pixels: Pixels) -> list[PastedPart]:
    """The strongest first. Without the backbone it raises, since no verdict would hold."""
    features = load_backbone().describe(pixels, PATCHES)
    return list(_parts(traces_in(features).pasted, features.descriptors))


def _parts(heat: np.ndarray, descriptors: np.ndarray) -> Iterator[PastedPart]:
    """A trace often covers only a head or an edge, so it grows over the patches that are like it."""
    descriptors = descriptors - descriptors.mean((0, 1)) / 2
    descriptors /= np.linalg.norm(descriptors, axis=2, keepdims=True)
    rows, columns = heat.shape
    for number in range(MOST_PARTS):
        if (peak := peak_of(heat)) < LEAST_PASTED and number:
            return
        trace = _joined(heat >= peak - FALL, heat == heat.max())
        typical = np.exp(2 * (heat[trace] - peak)) @ descriptors[trace]
        alike = trace | (descriptors @ typical > ALIKE * np.linalg.norm(typical))
        left, top, width, height = cv2.boundingRect(_joined(alike, trace).view(np.uint8))
        yield PastedPart([left / columns, top / rows, (left + width) / columns, (top + height) / rows], peak, alike)
        heat = np.where(cv2.dilate(alike.view(np.uint8), None), -np.inf, heat)


def _joined(mask: np.ndarray, seed: np.ndarray) -> np.ndarray:
    _, pieces = cv2.connectedComponents(mask.view(np.uint8))
    return np.isin(pieces, pieces[seed])


def without(pixels: Pixels, parts: Sequence[PastedPart]) -> Pixels:
    """The parts are painted out in the mean colour of the rest, with a margin that blurs their shapes."""
    hidden = cv2.dilate(np.any([part.alike for part in parts], axis=0).view(np.uint8), None)
    shown = cv2.resize(1 - hidden, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(shown[..., None], pixels, np.uint8(cv2.mean(pixels, shown)[:3]))
