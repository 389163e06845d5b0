"""Stand-ins, quick enough for thousands of cases, for tools that draw a whole picture anew."""

from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace.matching.geometry import size_of
from phototrace_training.edits import geometry_edits, tone_edits
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.fills import wobble


@dataclass(frozen=True)
class Generator:
    """One tool's habits, which add up along a chain of its edits."""

    drift: float
    """How far shapes move, in pixels."""
    invention: float
    """The share of fine texture that is made up afresh."""
    contrast: float
    colourfulness: float

    @classmethod
    def draw(cls, chance: Chance) -> Generator:
        return cls(
            chance.spread(0.1, 2.5), chance.spread(0.05, 0.7), chance.signed(0.005, 0.1), chance.signed(0.005, 0.12)
        )

    def redraw(self, pixels: Pixels, chance: Chance) -> Pixels:
        moved = wobble(pixels, chance, self.drift * chance.uniform(0.6, 1.4), chance.spread(15, 120))
        if chance.happens(0.25):
            matrix = geometry_edits.about_centre(moved, (np.diag(1 + chance.arrays().uniform(0, 0.035, 2))).tolist())
            moved = cv2.warpAffine(moved, matrix[:2], size_of(moved), flags=cv2.INTER_CUBIC)
        own, other = moved.astype(np.float32), wobble(moved, chance, 2.5, 7).astype(np.float32)
        scale = chance.spread(0.8, 2.5)
        fine = [one - cv2.GaussianBlur(one, (0, 0), scale) for one in (own, other)]
        own += self.invention * fine[1] + ((1 - self.invention**2) ** 0.5 - 1) * fine[0]
        shade = own.mean(2, keepdims=True)
        own += self.colourfulness * (own - shade) + self.contrast * (shade - shade.mean())
        blotches = chance.arrays().normal(0, 1 + 8 * self.invention, (5, 6, 3)).astype(np.float32)
        return tone_edits.to_pixels(own + cv2.resize(blotches, size_of(pixels), interpolation=cv2.INTER_CUBIC))


def colourise(grey: Pixels, colours: Pixels, chance: Chance) -> Pixels:
    """Broad washes of about the right colours, which bleed over edges."""
    washes = cv2.GaussianBlur(wobble(colours, chance, 4, 40), (0, 0), chance.spread(4, 12)).astype(np.float32)
    washes -= cv2.cvtColor(washes, cv2.COLOR_RGB2GRAY)[..., None]
    return tone_edits.to_pixels(grey + chance.uniform(0.6, 1.1) * washes)


def upscale(pixels: Pixels, chance: Chance) -> Pixels:
    """Larger, with its noise wiped off and its edges made crisp."""
    zoom = max(1.1, min(chance.uniform(1.5, 2.5), 1400 / max(pixels.shape)))
    return tone_edits.sharpen(geometry_edits.resize(cv2.bilateralFilter(pixels, 5, 25, 3), chance, zoom), chance)
