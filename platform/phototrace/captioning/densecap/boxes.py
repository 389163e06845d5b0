"""Arithmetic on boxes, as corners [n, 4]. torchvision has it too, but takes longer to import than a check to run."""

import math

import cv2
import torch
from torch import Tensor
from torch.nn import functional

MAX_LOG_ZOOM = math.log(1000 / 16)
Size = tuple[int, int]
"""Width and height."""


def rescale(boxes: Tensor, old: Size, new: Size) -> Tensor:
    return boxes * boxes.new_tensor([new[0] / old[0], new[1] / old[1]] * 2)


def clip(boxes: Tensor, size: Size) -> Tensor:
    return boxes.clamp(min=0).minimum(boxes.new_tensor(size * 2))


def sides(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=0)


def widen(boxes: Tensor, margin: float) -> Tensor:
    """By this share of the width and height, on each side."""
    return boxes + margin * torch.cat([-sides(boxes), sides(boxes)], -1)


def shared_areas(first: Tensor, second: Tensor) -> Tensor:
    """[first, second]"""
    starts, ends = first[:, None, :2].maximum(second[:, :2]), first[:, None, 2:].minimum(second[:, 2:])
    return (ends - starts).clamp(min=0).prod(-1)


def ious(first: Tensor, second: Tensor) -> Tensor:
    shared = shared_areas(first, second)
    return shared / (sides(first).prod(1)[:, None] + sides(second).prod(1) - shared)


def encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    """The shift of the centre in anchor sizes, and the logarithm of the zoom."""
    shifts = (boxes - anchors).view(-1, 2, 2).mean(1)
    return torch.cat([shifts / sides(anchors), (sides(boxes) / sides(anchors)).log()], 1)


def decode(offsets: Tensor, anchors: Tensor) -> Tensor:
    centres = anchors.view(-1, 2, 2).mean(1) + offsets[:, :2] * sides(anchors)
    halves = offsets[:, 2:].clamp(max=MAX_LOG_ZOOM).exp() * sides(anchors) / 2
    return torch.cat([centres - halves, centres + halves], 1)


def suppress(boxes: Tensor, scores: Tensor, overlap: float) -> Tensor:
    """Non-maximum suppression: the numbers of the boxes kept, best first. `scores` are above 0. Slivers go too."""
    scores = scores * (sides(boxes) >= 1).all(1)
    kept = cv2.dnn.NMSBoxes(torch.cat([boxes[:, :2], sides(boxes)], 1).tolist(), scores.tolist(), 0, overlap)
    return torch.as_tensor(kept, dtype=torch.long, device=boxes.device)


def pool(grid: Tensor, boxes: Tensor, size: Size, cells: int, samples: int) -> Tensor:
    """Bilinear region pooling of [1, channels, rows, columns], which covers `size`: [boxes, channels * cells²]."""
    steps = (torch.arange(count := cells * samples, device=boxes.device) + 0.5) / count
    unit = rescale(boxes, size, (2, 2))
    points = (unit[:, None, None, :2] - 1) + sides(unit)[:, None, None] * torch.stack(
        torch.meshgrid(steps, steps, indexing="xy"), -1
    )
    sampled = functional.grid_sample(
        grid.float(), points.flatten(0, 1)[None], padding_mode="border", align_corners=False
    )
    return (
        sampled[0]
        .unflatten(1, (-1, cells, samples))
        .unflatten(4, (cells, samples))
        .mean((3, 5))
        .transpose(0, 1)
        .flatten(1)
    )
