"""Not edits: separate shots of the scene in a photo, each with noise of its own."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace_training.edits import forgeries
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.fills import wobble
from phototrace_training.edits.materials import Material
from phototrace_training.edits.tone_edits import to_pixels

GAMMA = 2.2


def moved(scene: Material, count: int, _: Callable[[], Material], chance: Chance) -> Iterator[Pixels]:
    """The camera steps aside, pans, rolls or zooms. Near things shift against far ones."""
    height, width = scene.pixels.shape[:2]
    arrays, pan = chance.arrays(), chance.spread(0.012, 0.42)
    relief = cv2.resize(arrays.normal(size=(4, 5)).astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    depth = cv2.GaussianBlur(relief + (arrays.random(256, np.float32) * 2)[scene.objects], (0, 0), 1.5)
    step, heading = chance.spread(0.001, 0.025) * width, chance.gauss(0, 0.4)
    twisting, defocus = chance.happens(0.2), chance.happens(0.15)
    size = round(width * (0.92 - pan)), round(height * 0.85)
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) - side / 2 for side in size)))
    for along in np.linspace(-0.5, 0.5, count).tolist():
        zoom = chance.uniform(0.45, 0.7) if twisting else chance.uniform(0.97, 1.03)
        turn = chance.gauss(0, 0.5 if twisting else 0.012)
        cos, sin, tilt = zoom * math.cos(turn), zoom * math.sin(turn), along * pan * chance.uniform(0, 0.8) / width
        shift = np.array([[1, 0, width * (0.5 + along * pan)], [0, 1, height * chance.uniform(0.47, 0.53)], [0, 0, 1]])
        places = cv2.perspectiveTransform(grid, shift @ np.array([[cos, -sin, 0], [sin, cos, 0], [tilt, 0, 1]]))
        nearness = cv2.remap(depth, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        places += np.float32(along * step) * nearness[..., None] * np.float32([math.cos(heading), math.sin(heading)])
        shot = cv2.remap(scene.pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        if defocus:
            shot = cv2.GaussianBlur(shot, (0, 0), chance.spread(0.4, 2.5))
        yield _sensed(wobble(shot, chance, chance.spread(0.05, 0.5), 6) * chance.uniform(0.92, 1.08), chance)


def bracketed(scene: Material, count: int, _: Callable[[], Material], chance: Chance) -> Iterator[Pixels]:
    """The scene is given a wide range of light, of which each exposure catches a part."""
    light = (scene.pixels / np.float32(255)) ** GAMMA
    light *= (cv2.GaussianBlur(light.mean(2), (0, 0), 9)[..., None] + 0.02) ** chance.uniform(0, 0.8)
    light /= light.mean()
    for level in np.geomspace(chance.spread(0.008, 0.1), chance.spread(0.5, 5), count).tolist():
        exposed = np.minimum(light * level, 1) ** (1 / GAMMA)
        toe = chance.uniform(0, 0.8)
        shot = to_pixels(255 * (exposed + toe * (exposed**2 * (3 - 2 * exposed) - exposed)))
        yield _sensed(wobble(shot, chance, chance.spread(0.02, 0.4), 60), chance)


def fixed(scene: Material, count: int, next_photo: Callable[[], Material], chance: Chance) -> Iterator[Pixels]:
    """The same passers-by, in other places in each frame."""
    passing, noise = next_photo(), chance.uniform(2, 5)
    for _ in range(count):
        frame = scene
        for _ in range(chance.randint(1, 3)):
            frame = Material(forgeries.add(frame, passing, chance)[0], scene.objects)
        yield _sensed(frame.pixels * chance.uniform(0.98, 1.02), chance, noise)


def _sensed(values: np.ndarray, chance: Chance, noise: float | None = None) -> Pixels:
    grain = chance.arrays().standard_normal(values.shape, np.float32) * (noise or chance.spread(0.2, 2.5))
    return to_pixels(values + 1.5 * cv2.GaussianBlur(grain, (3, 3), 0.6))
