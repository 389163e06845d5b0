"""Where two aligned images differ, where they agree, and which of them bears the marks of the change."""

import cv2
import numpy as np

from phototrace.matching.colour_map import middle
from phototrace.matching.pyramid import Features, Pyramid, edge_strength, grey, log, slopes
from phototrace.provenance.comparing.residual import Residual

SURPRISING, VERY_SURPRISING = 3.5, 7
MIN_REGION_PIXELS = 14
SMALL, LARGE = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (3, 7))
CHANGE_FEATURES = (
    "parts", "fullness", "wideness", "at_edge", "height", "seam_share", "seam", "seam_gain", "weak_seam_gain", "detail",
    "detail_gain", "foreignness", "foreignness_gain", "extremes", "flatness", "colour_gain", "blurred",
)  # fmt: skip


def changed_mask(surprise: np.ndarray) -> np.ndarray:
    """Blobs of surprise that are strong somewhere, with their gaps closed."""
    mask = (cv2.blur(surprise, (3, 3)) > SURPRISING).view(np.uint8)
    if cv2.countNonZero(mask) < MIN_REGION_PIXELS:
        return np.zeros_like(mask)
    count, labels = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, LARGE))
    strong = np.bincount(labels[surprise > VERY_SURPRISING], minlength=count) >= MIN_REGION_PIXELS // 2
    strong[0] = False
    return strong.view(np.uint8).take(labels)


def shared_mask(residual: Residual, changed: np.ndarray) -> np.ndarray:
    """Unchanged areas that hold matching texture. Two blank skies agree, but they show no shared origin."""
    count, labels = cv2.connectedComponents(cv2.morphologyEx(residual.covered & (1 - changed), cv2.MORPH_OPEN, SMALL))
    support = np.bincount(labels[residual.alike.view(bool)], minlength=count)
    support[0] = 0
    return (support > max(4, 0.25 * support.max())).view(np.uint8).take(labels)


def extent_features(target: Pyramid, residual: Residual, changed: np.ndarray, shared: np.ndarray) -> Features:
    covered, whole = max(1, cv2.countNonZero(residual.covered)), changed.size
    colours = _histogram(target.thumb.image, shared, 8)
    return {
        "region.changed": log(cv2.countNonZero(changed) / covered, 1e-3),
        "region.changed_share": cv2.countNonZero(changed) / covered,
        "region.shared": cv2.countNonZero(shared) / whole,
        "region.shared_texture": log(cv2.countNonZero(shared & residual.alike) / whole, 1e-3),
        "region.shared_colours": float(-(colours * np.log(colours + 1e-9)).sum()),
        "region.shared_extremes": cv2.mean(_extremes(target.thumb_grey), shared)[0],
        "region.shared_flatness": cv2.mean((target.edges < 0.3).view(np.uint8), shared)[0],
        "region.shared_edges": log(cv2.mean(target.edges, shared)[0], 0.2),
        "region.shared_centre": cv2.mean(
            shared[shared.shape[0] // 4 : -shared.shape[0] // 4, shared.shape[1] // 4 : -shared.shape[1] // 4]
        )[0],
    }


def change_features(target: Pyramid, residual: Residual, changed: np.ndarray) -> Features:
    """A paste leaves a seam along the region's outline, and colours that its surroundings lack, in the later image."""
    x, y, width, height = cv2.boundingRect(changed)
    if not width:
        return {f"seam.{name}": 0.0 for name in CHANGE_FEATURES}
    window = slice(max(0, y - 10), y + height + 10), slice(max(0, x - 10), x + width + 10)
    mask, covered = changed[window], residual.covered[window]
    own, other = target.thumb.image[window].astype(np.float32), residual.predicted[window]
    area = cv2.countNonZero(mask)
    rim = changed - cv2.erode(changed, SMALL, borderValue=0)
    values = {
        "parts": log(cv2.connectedComponents(mask)[0] - 1, 0),
        "fullness": area / (width * height),
        "wideness": log(width / height, 0),
        "at_edge": 1 - cv2.mean(cv2.erode(residual.covered, LARGE, borderValue=0), rim)[0],
        "height": abs((y + height / 2) / changed.shape[0] - 0.5),
    }
    values |= _outline(own, other, mask, covered) | _interior(own, other, mask, covered)
    return {f"seam.{name}": values[name] for name in CHANGE_FEATURES}


def _outline(own: np.ndarray, other: np.ndarray, mask: np.ndarray, covered: np.ndarray) -> Features:
    outline = cv2.dilate(covered & (1 - mask), SMALL) & mask
    band = (cv2.dilate(outline, SMALL, iterations=2) & covered).view(bool)
    ours, theirs = (np.hstack([slope[band] for slope in slopes(image)]) for image in (own, other))
    gap = ours - theirs
    strengths = [
        cv2.dilate(grey(edge_strength(image)), SMALL, iterations=2)[outline.view(bool)] for image in (own, other)
    ]
    gain = np.log((strengths[0] + 1) / (strengths[1] + 1))
    return {
        "seam_share": float((gap * ours).sum() / (np.square(gap).sum() + 1)),
        "seam": log(middle(strengths[0], 0.25), 0.5),
        "seam_gain": float(gain.sum() / max(1, gain.size)),
        "weak_seam_gain": log(middle(strengths[0], 0.2), 0.5) - log(middle(strengths[1], 0.2), 0.5),
    }


def _interior(own: np.ndarray, other: np.ndarray, mask: np.ndarray, covered: np.ndarray) -> Features:
    core = cv2.erode(mask, SMALL, iterations=2)
    core = core if cv2.countNonZero(core) > 8 else mask
    around = cv2.dilate(mask, LARGE, iterations=3) & covered & (1 - mask)
    shades = [grey(image) for image in (own, other)]
    edges = [edge_strength(shade) for shade in shades]
    detail = [log(cv2.mean(one, core)[0], 0.2) for one in edges]
    foreign = [
        1 - float(np.sqrt(_histogram(image, mask, 6) * _histogram(image, around, 6)).sum()) for image in (own, other)
    ]
    colour = [
        log(sum(cv2.mean(np.abs(image - shade[..., None]), mask)), 3)
        for image, shade in zip((own, other), shades, strict=True)
    ]
    gap = shades[0] - shades[1]
    return {
        "detail": detail[0],
        "detail_gain": detail[0] - detail[1],
        "foreignness": foreign[0],
        "foreignness_gain": foreign[0] - foreign[1],
        "extremes": cv2.mean(_extremes(shades[0]), mask)[0],
        "flatness": cv2.mean((edges[0] < 0.2).view(np.uint8), core)[0],
        "colour_gain": colour[0] - colour[1],
        "blurred": cv2.mean(np.abs(cv2.blur(gap, (9, 9))), mask)[0] / (cv2.mean(np.abs(gap), mask)[0] + 0.1),
    }


def _extremes(shade: np.ndarray) -> np.ndarray:
    return (np.abs(shade - 127.5) > 105).view(np.uint8)


def _histogram(image: np.ndarray, mask: np.ndarray, bins: int) -> np.ndarray:
    counts = cv2.calcHist([image], [0, 1, 2], mask, [bins] * 3, [0, 256] * 3).ravel()
    return counts / max(1.0, counts.sum())
