"""How well one image's thumbnail, warped and recoloured, explains another's."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.matching.align import overlap
from phototrace.matching.colour_map import ColourMap, middle
from phototrace.matching.geometry import Homography, zoom_of
from phototrace.matching.pyramid import Features, Pyramid, grey, log

MIN_ALIKE_PIXELS = 16
SAMPLES = 900
WINDOW = (7, 7)
TO_LUMA_CHROMA = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)


@dataclass(frozen=True)
class Residual:
    """Every array is in the frame of the target's thumbnail."""

    predicted: np.ndarray
    covered: np.ndarray
    alike: np.ndarray
    """Where both images have texture and it correlates."""
    surprise: np.ndarray
    """The error as a multiple of what is usual for this pair; 0 outside `covered`."""
    colours: ColourMap
    features: Features


def explain(source: Pyramid, target: Pyramid, homography: Homography, piece: np.ndarray | None) -> Residual | None:
    warped, covered = warp_thumb(source, target, homography), overlap(source, target, homography)
    correlation, textured = local_correlation(grey(warped).astype(np.float32), target.thumb_grey)
    alike = ((correlation > 0.8) & textured).view(np.uint8) & covered
    trusted = alike if piece is None else alike & piece
    if cv2.countNonZero(trusted) < MIN_ALIKE_PIXELS:  # Drawn anew, or recoloured past recognition.
        trusted = covered if piece is None else covered & piece
    if cv2.countNonZero(trusted) < MIN_ALIKE_PIXELS:
        return None
    sure = _sample(trusted)
    places = np.concatenate([sure, _sample(covered if piece is None else covered & piece)])
    before, after = (image.reshape(-1, 3).take(places, 0) for image in (warped, target.thumb.image))
    colours = ColourMap.fit(before, after, np.arange(len(places)) < len(sure))
    predicted = colours.apply(warped)
    surprise, errors = _surprise(predicted, target, sure)
    features = errors | _tone_features(before[: len(sure)], after[: len(sure)]) | _uncovered_features(target, covered)
    features["overview.alike"] = cv2.countNonZero(alike) / max(1, cv2.countNonZero(textured.view(np.uint8) & covered))
    features |= _recovered_features(grey(warped), target, covered)
    return Residual(predicted, covered, alike, surprise * covered, colours, features)


def warp_thumb(source: Pyramid, target: Pyramid, homography: Homography) -> np.ndarray:
    """The source in the frame of the target's thumbnail, and about as sharp."""
    level, zoom = source.thumb, zoom_of(source.thumb.to(target.thumb, homography), source.thumb.size)
    image = level.image
    if zoom > 1.25:
        level = source.view
        image = cv2.GaussianBlur(level.image, (0, 0), max(0.3, 0.7 * level.size[0] / source.thumb.size[0] / zoom))
    elif zoom < 0.8:
        image = cv2.GaussianBlur(image, (0, 0), min(12, 0.75 * math.sqrt(zoom**-2 - 1)))
    return cv2.warpPerspective(
        image, level.to(target.thumb, homography), target.thumb.size, borderMode=cv2.BORDER_REPLICATE
    )


def local_correlation(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of fine structure in a small window; and where either image has any."""
    a, b = a - cv2.blur(a, WINDOW), b - cv2.blur(b, WINDOW)
    power_a, power_b = cv2.blur(a * a, WINDOW), cv2.blur(b * b, WINDOW)
    return cv2.blur(a * b, WINDOW) / np.sqrt(np.abs(power_a * power_b) + 0.05), np.maximum(power_a, power_b) > 1


def _sample(mask: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(mask.view(bool))
    return places[:: len(places) // SAMPLES | 1]


def _surprise(predicted: np.ndarray, target: Pyramid, sure: np.ndarray) -> tuple[np.ndarray, Features]:
    """A blur or a sharpening is fitted and taken out, and edges are forgiven more than flat areas."""
    luma, blue, red = cv2.split(cv2.transform(target.thumb.image - predicted, TO_LUMA_CHROMA))
    bends = cv2.Laplacian(grey(predicted), cv2.CV_32F)
    sampled = bends.take(sure)
    weight = sampled / (1 + np.square(luma.take(sure)) / 25)
    softening = float(weight @ luma.take(sure) / (weight @ sampled + 1))
    luma, chroma = np.abs(luma - softening * bends), cv2.magnitude(blue, red)
    edges = cv2.dilate(target.edges, np.ones((3, 3), np.uint8))
    leeway = 1 + edges / 12
    usual = [middle(error.take(sure) / leeway.take(sure), 0.7) for error in (luma, chroma)]
    surprise = np.maximum(luma / (usual[0] + 0.7), chroma / (1.3 * usual[1] + 1)) / leeway
    return surprise, {
        "overview.softening": math.asinh(10 * softening),
        "overview.luma_error": log(usual[0], 0.05),
        "overview.chroma_error": log(usual[1], 0.05),
    }


def _tone_features(before: np.ndarray, after: np.ndarray) -> Features:
    old, new = (TO_LUMA_CHROMA @ colours.T.astype(np.float32) for colours in (before, after))
    level = old[0] / 128 - 1
    powers = np.stack([np.ones_like(level), level, level * level])
    offset, slope, bend = np.linalg.solve(powers @ powers.T + np.diag([1e-3, 0.3, 0.3]), powers @ (new[0] - old[0]))
    old_colour, new_colour = (np.hypot(values[1], values[2]).mean() for values in (old, new))
    tint = (new[1:] - old[1:]).mean(1)
    return {
        "tone.offset": math.asinh(offset / 2),
        "tone.slope": math.asinh(slope / 2),
        "tone.bend": math.asinh(bend / 2),
        "tone.colourfulness": math.asinh(10 * math.log((new_colour + 0.3) / (old_colour + 0.3))),
        "tone.luma_shift": log(middle(np.abs(new[0] - old[0]), 0.7), 0.2),
        "tone.chroma_shift": log(middle(np.hypot(*(new[1:] - old[1:])), 0.7), 0.2),
        "tone.tint": log(math.hypot(*tint), 0.2),
    }


def _recovered_features(source: np.ndarray, target: Pyramid, covered: np.ndarray) -> Features:
    """No edit brings back what was burnt out or black, but another exposure shows it."""
    features = {}
    for name, lost in (("highlights", source > 245), ("shadows", source < 14)):
        lost = cv2.erode(lost.view(np.uint8), np.ones((3, 3), np.uint8)) & covered
        features[f"tone.lost_{name}"] = log(cv2.mean(lost, covered)[0], 0.003)
        features[f"tone.recovered_{name}"] = log(cv2.mean(lost & (target.edges > 0.8), covered)[0], 0.003)
    return features


def _uncovered_features(target: Pyramid, covered: np.ndarray) -> Features:
    """Real content beyond the source's reach cannot have come from it; flat fill, streaks and lettering can."""
    beyond = cv2.dilate(covered, np.ones((7, 7), np.uint8)) == 0
    inside = cv2.mean(target.edges, covered)[0]
    edges, texture, shade = (values[beyond][::3] for values in (target.edges, target.texture, target.thumb_grey))
    if edges.size < 4:
        return dict.fromkeys(("canvas.flat", "canvas.plain", "canvas.edges", "canvas.texture", "canvas.real"), 0.0)
    return {
        "canvas.flat": float((edges < 0.15).mean()),
        "canvas.plain": float((np.abs(shade - middle(shade)) < 2).mean()),
        "canvas.edges": log(middle(edges), 0.1) - log(inside, 0.1),
        "canvas.texture": log(middle(texture), 0.01) - log(middle(target.texture[::4, ::4]), 0.01),
        "canvas.real": log(3 * (texture > 0.5).sum() / beyond.size, 1e-3) - math.log(1e-3),
    }
