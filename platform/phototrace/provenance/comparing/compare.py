"""The close comparison of two images, made both ways."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from phototrace.matching.align import Alignment, refine
from phototrace.matching.geometry import Homography, Pose, covered_share, inverse, is_plausible, zoom_of
from phototrace.matching.pyramid import Features, Pyramid, log
from phototrace.matching.tiles import is_whole
from phototrace.provenance.comparing import changes
from phototrace.provenance.comparing.compression_features import detail_features
from phototrace.provenance.comparing.residual import Residual, explain
from phototrace.provenance.links import Change


@dataclass(frozen=True)
class Pairing:
    """Two images, by position, that seem to share content."""

    source: int
    target: int
    homography: Homography
    piece: np.ndarray | None = None
    """A mask on the target's thumbnail, where only that part seems shared."""


@dataclass(frozen=True)
class Comparison:
    """The target, read as if it had been made from the source. Masks are on the target's thumbnail."""

    source: int
    target: int
    homography: Homography
    changed: np.ndarray
    shared: np.ndarray
    surprise: np.ndarray
    """The difference as a multiple of what is usual for the pair."""
    partial: bool
    features: Features
    origins: dict[Change, np.ndarray] = field(default_factory=dict)
    """The changed parts whose content was found elsewhere: `cloned` from this photo, or `added` from another."""


def compare(pyramids: list[Pyramid], pairing: Pairing) -> tuple[Comparison, Comparison] | None:
    """Both comparisons of a pair, or None if nothing in them turns out to match."""
    pairing = _toward_the_coarser(pyramids, pairing)
    a, b = pyramids[pairing.source], pyramids[pairing.target]
    if not is_plausible(pairing.homography, a.size, b.size):
        return None
    alignment = refine(a, b, pairing.homography, pairing.piece)
    forth = Pairing(pairing.source, pairing.target, alignment.homography, pairing.piece)
    back = reverse(pyramids, forth)
    ahead, behind = explain(a, b, forth.homography, forth.piece), explain(b, a, back.homography, back.piece)
    if ahead is None or behind is None:
        return None
    # What can be explained one way round, such as colour lost to greyscale, is no local change.
    surprise = np.minimum(ahead.surprise, carry(behind.surprise, a, b, forth.homography))
    changed = changes.changed_mask(surprise)
    changed_back = carry(changed, b, a, back.homography) & behind.covered
    ahead, behind = replace(ahead, surprise=surprise), replace(behind, surprise=carry(surprise, b, a, back.homography))
    return _read(a, b, forth, ahead, changed, alignment), _read(b, a, back, behind, changed_back, alignment)


def carry(values: np.ndarray, source: Pyramid, target: Pyramid, homography: Homography) -> np.ndarray:
    """A map on the source's thumbnail, moved to the target's."""
    return cv2.warpPerspective(values, source.thumb.to(target.thumb, homography), target.thumb.size)


def reverse(pyramids: list[Pyramid], pairing: Pairing) -> Pairing:
    back = inverse(pairing.homography)
    piece = (
        None
        if pairing.piece is None
        else carry(pairing.piece, pyramids[pairing.target], pyramids[pairing.source], back)
    )
    return Pairing(pairing.target, pairing.source, back, piece)


def _toward_the_coarser(pyramids: list[Pyramid], pairing: Pairing) -> Pairing:
    """An enlarged image has no fine detail to align on."""
    return reverse(pyramids, pairing) if zoom_of(pairing.homography, pyramids[pairing.source].size) > 1.05 else pairing


def _read(
    source: Pyramid, target: Pyramid, pairing: Pairing, residual: Residual, changed: np.ndarray, alignment: Alignment
) -> Comparison:
    shared = changes.shared_mask(residual, changed)
    features = (
        residual.features
        | target.features
        | _geometry_features(source, target, pairing.homography)
        | {"geometry.parallax": log(alignment.parallax, 0.02), "geometry.likeness": alignment.likeness}
        | changes.extent_features(target, residual, changed, shared)
        | changes.change_features(target, residual, changed)
        | detail_features(source, target, pairing.homography, shared, residual.colours)
    )
    return Comparison(
        pairing.source,
        pairing.target,
        pairing.homography,
        changed,
        shared,
        residual.surprise.astype(np.float16),
        pairing.piece is not None,
        features,
    )


def _geometry_features(source: Pyramid, target: Pyramid, homography: Homography) -> Features:
    pose = Pose.of(homography, source.size)
    covered = covered_share(homography, source.size, target.size)
    return {
        "geometry.whole": is_whole(homography),
        "geometry.mirrored": pose.mirrored,
        "geometry.turned": abs(pose.rotation) > 45,
        "geometry.rotation": log(abs((pose.rotation + 45) % 90 - 45), 0.2),
        "geometry.zoom": math.asinh(20 * math.log(pose.scale_x * pose.scale_y)),
        "geometry.stretch": log(abs(math.log(pose.scale_x / pose.scale_y)), 0.004),
        "geometry.shear": log(abs(pose.shear), 0.2),
        "geometry.perspective": log(pose.perspective, 0.004),
        "canvas.uncovered": log(1 - covered, 0.003),
        "canvas.covered": covered,
        "canvas.same_size": source.size == target.size,
        "canvas.area": math.asinh(10 * math.log(math.prod(target.size) / math.prod(source.size))),
    }
