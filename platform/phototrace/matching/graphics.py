"""Telling a piece of a photograph from a caption, a logo or the frame of a screenshot, which strangers share.

A graphic has a few flat tones and hard edges, and two images that carry it agree only on those edges. Two images
that hold the same piece of a photograph also agree on its shading and faint texture.
"""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file, save

from phototrace.matching.geometry import Size, inverse, project, size_of
from phototrace.matching.overlap import Overlap

SHIPPED = Path(__file__).with_name("graphics.safetensors")
TONES = 24
_NEAR, _AROUND = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class GraphicsJudge:
    """A network with one hidden layer, over the cues of a shared region."""

    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def odds_of_photograph(self, cues: np.ndarray) -> np.ndarray:
        """As a logarithm."""
        return np.tanh(cues @ self.hidden_weights + self.hidden_bias) @ self.weights + self.bias[0]

    def to_bytes(self) -> bytes:
        return save({field.name: np.ascontiguousarray(getattr(self, field.name), np.float32) for field in fields(self)})


@cache
def shipped_judge() -> GraphicsJudge:
    return GraphicsJudge(**load_file(SHIPPED))


def cues_of(overlap: Overlap, region: np.ndarray, their_size: Size) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(region.view(np.uint8))
    window = slice(y, y + height), slice(x, x + width)
    solid = cv2.morphologyEx(np.pad(region[window], 4).view(np.uint8), cv2.MORPH_CLOSE, _AROUND)
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)[4:-4, 4:-4]
    core = depth >= min(4, depth.max() / 2)  # The window of the comparison reaches past what is shared.
    ours, theirs = (view[window].astype(np.float32) for view in (overlap.ours, overlap.theirs))
    each = np.sort([_tone_cues(ours, core), _tone_cues(theirs, core)], axis=0)
    places = np.argwhere(core)[::7, ::-1].astype(np.float32) + np.array((x, y), np.float32)
    margins = _margin(places, size_of(region)), _margin(project(inverse(overlap.from_theirs), places), their_size)
    return np.array([*_shape_cues(core, depth), *_agreement_cues(ours, theirs, core), *each.ravel(), *sorted(margins)])


def _shape_cues(core: np.ndarray, depth: np.ndarray) -> list[float]:
    outlines, _ = cv2.findContours(core.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    _, sides, _ = cv2.minAreaRect(np.vstack(outlines))
    return list(np.log1p([np.count_nonzero(core), depth.max(), min(sides), max(sides)]))


def _tone_cues(view: np.ndarray, core: np.ndarray) -> list[float]:
    tones = view[core]
    low, high = np.percentile(tones, (1, 99))
    span = high - low + 4
    levels = np.clip((tones - low) / span * TONES, 0, TONES - 1).astype(int)
    steps = cv2.morphologyEx(view, cv2.MORPH_GRADIENT, _NEAR)[core] / span
    lightest, darkest = cv2.dilate(view, _AROUND)[core], cv2.erode(view, _AROUND)[core]
    spreads = [np.abs(peaks - np.median(peaks)).mean() / span for peaks in (lightest, darkest)]
    return [
        np.log(span),
        _entropy(np.bincount(levels)),
        _entropy(np.bincount(levels, 1 / (steps + 0.02) ** 2)),
        *np.log(np.percentile(steps, (15, 50, 90)) + 0.01),
        *np.log(np.add(sorted(spreads), 0.01)),
        np.mean((steps > 0.04) & (steps < 0.2)),
    ]


def _agreement_cues(ours: np.ndarray, theirs: np.ndarray, core: np.ndarray) -> list[float]:
    """How well the tones agree, and how well the slopes do where they are faint, gentle and steep."""
    a, b = (cv2.Sobel(view, -1, 1, 0)[core] + 1j * cv2.Sobel(view, -1, 0, 1)[core] for view in (ours, theirs))
    contrast = cv2.morphologyEx(ours + theirs, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))[core]
    contrast /= np.percentile(contrast, 95) + 1
    aligned = (a * b.conj()).real / np.sqrt((np.abs(a) ** 2 + 36) * (np.abs(b) ** 2 + 36))
    bands = np.digitize(contrast, (0.12, 0.3, 0.6))
    totals, counts = np.bincount(bands, aligned, 4), np.bincount(bands, minlength=4)
    u, v = (view[core] - view[core].mean() for view in (ours, theirs))
    correlation = u @ v / np.sqrt((u @ u + 1) * (v @ v + 1))
    squareness = np.abs((a**4 / (np.abs(a) ** 3 + 1)).sum()) / (np.abs(a).sum() + 1)
    return [np.log(1.005 - correlation), squareness, *totals / (counts + 10), *np.log1p(np.maximum(totals, 0))]


def _margin(places: np.ndarray, size: Size) -> float:
    """How far in from the frame the region reaches, as a share of the side."""
    shares = places / size
    return float(np.percentile(np.minimum(shares, 1 - shares).min(1), 90))


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
