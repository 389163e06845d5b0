"""Which parts of a photo are worth a caption, and what SigLIP sees in each."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor

from phototrace.captioning.densecap.backbone import Features, fit_picture
from phototrace.captioning.densecap.boxes import clip, rescale, shared_areas, sides, widen
from phototrace.captioning.densecap.localisation import size_of
from phototrace.captioning.densecap.network import DenseCap
from phototrace.captioning.pasted_parts import pasted_parts, without
from phototrace.images import Pixels

MAX_OBJECTS = 2
SMALLEST, LARGEST = 0.006, 0.7
"""An object's share of the picture. Smaller ones cannot be named, and larger ones are the scene itself."""
LEAST_OBJECTNESS = 0.6
CROP_SIDE, CROP_MARGIN = 160, 0.05
PART_OF = 0.6


@dataclass(frozen=True)
class RegionView:
    box: Tensor
    """Corners, in shares of the picture's width and height."""
    vector: Tensor
    objectness: float
    pasted: float | None = None
    surroundings: Tensor | None = None
    """The vector of the picture with the thing painted out."""


def look(network: DenseCap, pixels: Pixels) -> list[RegionView]:
    """The whole picture, then what looks most pasted, then the best other object while there is room."""
    tower, size = network.backbone.tower, (pixels.shape[1], pixels.shape[0])

    def crop(box: Tensor) -> Tensor:
        left, top, right, bottom = clip(rescale(widen(box, CROP_MARGIN), (1, 1), size), size).int().tolist()
        return tower.embed(torch.tensor(pixels[top : bottom + 1, left : right + 1]), CROP_SIDE)

    with ThreadPoolExecutor(1) as other_core:
        traced = other_core.submit(pasted_parts, pixels)
        features = network.backbone(fit_picture(pixels, network.architecture.side).to(network.device))
        parts = traced.result()
    [whole] = tower.pool(features.deepest)
    surroundings = tower.embed(torch.tensor(without(pixels, parts)), CROP_SIDE)
    boxes = whole.new_tensor([part.corners for part in parts])
    others = _proposed(network, features, boxes)[: MAX_OBJECTS - len(parts)]
    return [
        RegionView(whole.new_tensor([0, 0, 1, 1]), whole, 1),
        *(RegionView(box, crop(box), 1, part.log_odds, surroundings) for box, part in zip(boxes, parts, strict=True)),
        *(RegionView(box, crop(box), objectness) for box, objectness in others),
    ]


def _proposed(network: DenseCap, features: Features, taken: Tensor) -> list[tuple[Tensor, float]]:
    """Those that neither hold a box already taken nor lie in one. Larger ones are somewhat preferred."""
    boxes, objectness, _ = network.find(features)
    boxes = rescale(boxes, size_of(features.grid), (1, 1))
    areas = sides(boxes).prod(1)
    is_new = (shared_areas(boxes, taken) <= PART_OF * areas[:, None].minimum(sides(taken).prod(1))).all(1)
    is_kept = is_new & (areas >= SMALLEST) & (areas <= LARGEST) & (objectness >= LEAST_OBJECTNESS)
    order = (objectness * areas**0.15).argsort(descending=True)
    return [(boxes[n], float(objectness[n])) for n in order[is_kept[order]]]
