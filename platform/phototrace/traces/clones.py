"""Copy-move detection: two places in one picture that agree down to their grain.

Keypoints propose where a patch may have been moved, and the pixels decide. Things that merely look alike, such as
two windows, differ in their finest detail; and a pattern, however exact, shows up in more than two places.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace.matching.geometry import size_of
from phototrace.traces.clone_moves import propose_moves

WORKING_PIXELS, MIN_SIDE = 330_000, 48
WINDOW = (9, 9)
AGREEING = 0.7
MIN_AREA, MIN_STRENGTH = 200, 30
MOST_SAMPLES = 1500
SEED_RADIUS = 6
MOST_OVERLAP = 0.1
MOST_COPIES, COPY_LIKENESS, PATCH = 3, 0.85, 10
MIRRORED_WEIGHT = 0.35  # Buildings and vehicles are symmetric by themselves.
FAINT = 0.7
PAPER_SHARE = 0.4
SMALL, LARGE = (np.ones((side, side), np.uint8) for side in (3, 7))


@dataclass(frozen=True, eq=False)
class Clone:
    ends: tuple[np.ndarray, np.ndarray]
    """Two polygons of shape (n, 2), in the given pixels. Which is the original cannot be told."""
    strength: float
    """Grows with the area that agrees and with how exactly it does."""


def find_clones(pixels: Pixels) -> list[Clone]:
    """Strongest first. Weak ones turn up in untouched photos too, so `strength` needs a threshold."""
    zoom = min(1.0, math.sqrt(WORKING_PIXELS / (pixels.shape[0] * pixels.shape[1])))
    size = tuple(round(side * zoom) for side in size_of(pixels))
    if min(size) < MIN_SIDE:
        return []
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    grain, clones, explained = Grain(grey), [], np.zeros_like(grey)
    for proposed, points in propose_moves(grey):
        seeds = np.zeros_like(grey)
        for point in np.rint(points).astype(int).tolist():
            cv2.circle(seeds, point, SEED_RADIUS, 1, -1)
        if cv2.mean(explained, seeds)[0] > 0.5 or not (grown := grain.grow(proposed, seeds)):
            continue
        move, region, correlation = grown
        other = cv2.warpAffine(region, move, size, flags=cv2.INTER_NEAREST)
        explained |= region | other
        inside = region.view(bool)
        strength = float((_exactness(correlation[inside]) * grain.worth[inside]).sum())
        strength *= MIRRORED_WEIGHT if np.linalg.det(move[:, :2]) < 0 else 1
        if strength < MIN_STRENGTH or cv2.mean(other, region)[0] > MOST_OVERLAP or _is_print(grey[inside]):
            continue
        if grain.places_like(region, COPY_LIKENESS * np.quantile(correlation[inside], 0.75)) > MOST_COPIES:
            continue
        outline = max(cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
        outline = cv2.approxPolyDP(outline, 1.5, True).astype(np.float32)
        ends = outline[:, 0] / zoom, cv2.transform(outline, move)[:, 0] / zoom
        clones.append(Clone(ends, strength))
    return sorted(clones, key=lambda clone: -clone.strength)


def _exactness(correlation: np.ndarray) -> np.ndarray:
    return np.maximum(0, np.log((1.01 - AGREEING) / (1.01 - np.minimum(1, correlation))))


def _is_print(shades: np.ndarray) -> bool:
    """A word or an icon on a plain white or black page repeats exactly, and means nothing."""
    counts = np.convolve(np.bincount(shades, minlength=256), np.ones(7), "same")
    return bool(max(counts[:48].max(), counts[228:].max()) > PAPER_SHARE * len(shades))


class Grain:
    """A picture's finest detail at even contrast, so that a strong edge counts no more than the texture beside it."""

    def __init__(self, grey: np.ndarray) -> None:
        shade = grey.astype(np.float32)
        detail = cv2.GaussianBlur(shade, (0, 0), 0.7) - cv2.GaussianBlur(shade, (0, 0), 1.6)
        self.values = detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 1.5) + 0.1)
        across, down = (cv2.Sobel(self.values, cv2.CV_32F, *way, ksize=1, scale=0.5) for way in ((1, 0), (0, 1)))
        self.with_slopes = cv2.merge([self.values, across, down])
        self.power = cv2.blur(self.values * self.values, WINDOW)
        xx, yy, xy = (cv2.blur(product, WINDOW) for product in (across * across, down * down, across * down))
        roundness, contrast = 4 * (xx * yy - xy * xy) / np.square(xx + yy + 1e-3), cv2.blur(detail * detail, WINDOW)
        self.worth = np.square(np.square(roundness)) * contrast / (contrast + FAINT)
        """From 0 to 1. A straight edge agrees with any other, and so do JPEG's faint blocks on a smooth area."""

    def grow(self, move: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Refines the move and widens the region in turn. Returns both, and the correlation."""
        region = seeds
        for least in (MIN_AREA // 4, MIN_AREA // 2, MIN_AREA):
            move = self._refined(move, region)
            correlation = self._correlation(move)
            agreeing = cv2.morphologyEx((correlation > AGREEING).view(np.uint8), cv2.MORPH_OPEN, SMALL)
            _, labels = cv2.connectedComponents(cv2.morphologyEx(agreeing, cv2.MORPH_CLOSE, LARGE))
            held = np.bincount(labels[region.view(bool)], minlength=2)[1:]
            region = (labels == held.argmax() + 1).view(np.uint8)
            if not held.any() or cv2.countNonZero(region) < least:
                return None
        return move, region, correlation

    def _refined(self, move: np.ndarray, region: np.ndarray) -> np.ndarray:
        """Gauss-Newton on a turn, a scale and a shift. Look-alikes seen in perspective would need more."""
        points = cv2.findNonZero(region).reshape(-1, 2)
        points = points[:: len(points) // MOST_SAMPLES + 1]
        ours = self.values[points[:, 1], points[:, 0]]
        for _ in range(5):
            moved = (points @ move[:, :2].T + move[:, 2]).astype(np.float32)
            theirs, across, down = cv2.remap(self.with_slopes, moved[None], None, cv2.INTER_LINEAR)[0].T
            centre = moved.mean(0)
            x, y = (moved - centre).T
            slopes = np.stack([across * x + down * y, down * x - across * y, across, down])
            weighted = slopes / (1 + np.square(ours - theirs))
            scale, turn, *shift = np.linalg.solve(weighted @ slopes.T + np.eye(4), weighted @ (ours - theirs))
            nudge = np.array([[1 + scale, -turn], [turn, 1 + scale]])
            move = np.column_stack([nudge @ move[:, :2], nudge @ (move[:, 2] - centre) + centre + shift])
        return move

    def _correlation(self, move: np.ndarray) -> np.ndarray:
        laid = cv2.warpAffine(self.values, move, size_of(self.values), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return cv2.blur(self.values * laid, WINDOW) / np.sqrt(
            np.abs(self.power * cv2.blur(laid * laid, WINDOW)) + 0.002
        )

    def places_like(self, region: np.ndarray, likeness: float) -> int:
        """How many places match the heart of the region, itself included."""
        depth = cv2.distanceTransform(region, cv2.DIST_L2, 3) * self.worth
        y, x = np.clip(np.unravel_index(depth.argmax(), depth.shape), PATCH, np.array(depth.shape) - PATCH)
        scores = cv2.matchTemplate(
            self.values, self.values[y - PATCH : y + PATCH, x - PATCH : x + PATCH], cv2.TM_CCORR_NORMED
        )
        return int(((scores == cv2.dilate(scores, LARGE)) & (scores > likeness)).sum())
