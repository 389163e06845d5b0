"""The tone and colour edit that best turns one image's colours into another's."""

from dataclasses import dataclass

import cv2
import numpy as np

KNOTS = 9
ROUNDS = 3
CLIPPED = 2

# Inputs are red, green, blue and, since saturation controls use them, the largest and smallest of the three.
_HATS = np.maximum(0, 1 - np.abs(np.linspace(0, KNOTS - 1, 256)[:, None] - np.arange(KNOTS))).astype(np.float32)
_BENDS = np.kron(np.eye(3), np.diff(np.eye(KNOTS), 2, axis=0))
_SMOOTHNESS = np.pad(0.3 * _BENDS.T @ _BENDS, (0, 2)) + 1e-3 * np.eye(3 * KNOTS + 2)


@dataclass(frozen=True)
class ColourMap:
    """Each output channel is its input plus a curve of every input channel."""

    weights: np.ndarray
    """(3 * KNOTS + 2, 3)."""

    @classmethod
    def fit(cls, before: np.ndarray, after: np.ndarray, trust: np.ndarray) -> ColourMap:
        """From (n, 3) colours. It starts from the trusted ones, then takes in whichever others turn out to agree."""
        spread = np.stack(_extremes(before[:, None]), -1)[:, 0] / np.float32(255)
        basis = np.hstack([_HATS.take(before.ravel(), 0).reshape(len(before), -1), spread])
        change = after.astype(np.float32) - before
        high, low = _extremes(after[:, None])
        # A clipped colour only bounds the curve. It counts a little, for the images that have nothing else.
        usable = np.where((high[:, 0] > 255 - CLIPPED) | (low[:, 0] < CLIPPED), np.float32(0.02), np.float32(1))
        weight = usable * (trust + np.float32(1e-3))
        for _ in range(ROUNDS):
            weighted = basis.T * weight
            weights = np.linalg.solve(weighted @ basis + _SMOOTHNESS, weighted @ change).astype(np.float32)
            error = np.square(basis @ weights - change) @ np.ones(3, np.float32)
            weight = usable / np.square(1 + error / (8 * middle(error[trust]) + 3))
        return cls(weights)

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """Float RGB, within 0 to 255."""
        curves = _HATS @ self.weights[:-2].reshape(3, KNOTS, 3)
        result = cv2.transform(cv2.merge(_extremes(pixels)).astype(np.float32), self.weights[-2:].T / 255)
        for channel, plane in enumerate(cv2.split(pixels)):
            curves[channel, :, channel] += np.arange(256)
            result += cv2.LUT(cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB), curves[channel][None])
        return np.clip(result, 0, 255, out=result)


def _extremes(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    red, green, blue = cv2.split(pixels)
    return np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)


def middle(values: np.ndarray, share: float = 0.5) -> float:
    """A quantile, without the overhead of `np.quantile`; 0 if there are no values."""
    at = int(share * (values.size - 1))
    return float(np.partition(values.ravel(), at)[at]) if values.size else 0.0
