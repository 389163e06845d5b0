"""Edits that change every pixel's value and move none."""

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from phototrace.images import Pixels
from phototrace_training.edits.chance import Chance

LEVELS = np.linspace(0, 1, 256)


def to_pixels(values: np.ndarray) -> Pixels:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def _curve(pixels: Pixels, levels: np.ndarray) -> Pixels:
    return cv2.LUT(pixels, to_pixels(255 * levels))


def brightness(pixels: Pixels, chance: Chance) -> Pixels:
    amount = chance.signed(0.03, 0.22)
    return _curve(pixels, LEVELS + amount if chance.happens(0.5) else LEVELS * (1 + 1.6 * amount))


def contrast(pixels: Pixels, chance: Chance) -> Pixels:
    amount, style = chance.signed(0.07, 0.5), chance.random()
    if style < 0.2:
        return _curve(pixels, LEVELS - amount * np.sin(2 * np.pi * LEVELS) / 5)
    pivot = 0.5 if style < 0.65 else pixels.mean() / 255
    return _curve(pixels, pivot + (LEVELS - pivot) * np.exp(amount))


def gamma(pixels: Pixels, chance: Chance) -> Pixels:
    return _curve(pixels, LEVELS ** np.exp(chance.signed(0.08, 0.55)))


def levels(pixels: Pixels, chance: Chance) -> Pixels:
    image = Image.fromarray(pixels)
    stretched = ImageOps.autocontrast(image, chance.uniform(1, 5)) if chance.happens(0.8) else ImageOps.equalize(image)
    return np.asarray(stretched)


def saturation(pixels: Pixels, chance: Chance) -> Pixels:
    factor = 1 + chance.signed(0.15, 0.75)
    if chance.happens(0.4):
        return np.asarray(ImageEnhance.Color(Image.fromarray(pixels)).enhance(factor))
    forth, back, channel = chance.choice(
        [(cv2.COLOR_RGB2HSV, cv2.COLOR_HSV2RGB, 1), (cv2.COLOR_RGB2HLS, cv2.COLOR_HLS2RGB, 2)]
    )
    space = cv2.cvtColor(pixels.astype(np.float32) / 255, forth)
    space[..., channel] = np.minimum(space[..., channel] * factor, 1 if chance.happens(0.6) else 2)
    if chance.happens(0.15):
        space[..., 0] = (space[..., 0] + chance.signed(5, 40)) % 360
    return to_pixels(255 * cv2.cvtColor(space, back))


def greyscale(pixels: Pixels, chance: Chance) -> Pixels:
    weights = chance.choice([(0.299, 0.587, 0.114), (0.213, 0.715, 0.072), (0.333, 0.334, 0.333)])
    sepia = (1.1, 0.97, 0.78) if chance.happens(0.15) else (1, 1, 1)
    return cv2.transform(pixels, np.outer(sepia, weights))


def colour_filter(pixels: Pixels, chance: Chance) -> Pixels:
    """A tint or fade, sometimes with dark corners, as photo apps give."""
    arrays = chance.arrays()
    values = pixels * arrays.uniform(0.85, 1.15, 3).astype(np.float32) + arrays.uniform(-8, 16, 3).astype(np.float32)
    if chance.happens(0.35):
        down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in pixels.shape[:2])
        values *= (1 - chance.uniform(0.08, 0.3) * (down[:, None] + across))[..., None]
    return to_pixels(values)


def blur(pixels: Pixels, chance: Chance) -> Pixels:
    style = chance.weighted({"opencv": 4, "pillow": 3, "box": 1, "median": 1, "bilateral": 0.7, "motion": 0.5})
    if style == "opencv":
        return cv2.GaussianBlur(pixels, (0, 0), chance.spread(0.5, 2.4))
    if style == "pillow":
        return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(chance.spread(0.5, 2.4))))
    if style == "median":
        return cv2.medianBlur(pixels, chance.choice((3, 3, 5)))
    if style == "bilateral":
        return cv2.bilateralFilter(pixels, 5, chance.uniform(20, 70), 3)
    return cv2.blur(pixels, (3, 3) if style == "box" else (chance.choice((3, 5, 7)), 1))


def sharpen(pixels: Pixels, chance: Chance) -> Pixels:
    image, style = Image.fromarray(pixels), chance.random()
    if style < 0.25:
        return np.asarray(ImageEnhance.Sharpness(image).enhance(chance.uniform(1.6, 3.5)))
    radius, amount = chance.spread(0.6, 2.8), chance.uniform(0.4, 1.8)
    if style < 0.55:
        return np.asarray(image.filter(ImageFilter.UnsharpMask(radius, round(100 * amount), chance.randint(0, 4))))
    return cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), radius), -amount, 0)


def noise(pixels: Pixels, chance: Chance) -> Pixels:
    arrays, shape = chance.arrays(), (*pixels.shape[:2], 3 if chance.happens(0.7) else 1)
    grain = arrays.standard_normal(shape, np.float32) * chance.spread(2, 16)
    if chance.happens(0.1):
        grain = np.where(arrays.random(shape) < chance.spread(0.002, 0.02), np.sign(grain) * 255, 0)
    elif chance.happens(0.25):
        grain = grain * np.sqrt(pixels / np.float32(128))
    return to_pixels(pixels + grain)
