"""From pixels to one grid of convolutional features."""

from typing import NamedTuple

import cv2
import torch
from torch import Tensor, nn
from torch.nn import functional

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.boxes import pool
from phototrace.captioning.densecap.localisation import size_of
from phototrace.images import Pixels

SIDE_STEP = 32
Tensors = dict[str, Tensor]


def fit_picture(pixels: Pixels, side: int) -> Tensor:
    """[height, width, 3], uint8. Both sides are whole numbers of feature cells, so that cells line up with boxes."""
    height, width = pixels.shape[:2]
    zoom = side / max(width, height)
    size = [SIDE_STEP * max(1, round(length * zoom / SIDE_STEP)) for length in (width, height)]
    return torch.from_numpy(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR))


class Features(NamedTuple):
    grid: Tensor
    """[1, channels, height / 16, width / 16]"""
    deepest: Tensor
    """The last stage, as the backbone gives it."""


class ConvBackbone(nn.Module):
    def __init__(self, architecture: Architecture, pretrained: Tensors | None = None) -> None:
        import timm

        super().__init__()
        classifier = timm.create_model(architecture.backbone.rpartition("/")[2])
        if pretrained:
            classifier.load_state_dict(pretrained)
        self.body = timm.models.FeatureListNet(classifier, architecture.stages, flatten_sequential=True).eval()
        widths = self.body.feature_info.channels()
        self.channels: int = architecture.channels or widths[0]
        self.deepest_channels: int = widths[-1]
        self.projections = nn.ModuleList(
            nn.Sequential(nn.GroupNorm(1, width), nn.Conv2d(width, self.channels, 1))
            if architecture.channels
            else nn.Identity()
            for width in widths
        )
        self.mean = nn.Buffer(255 * torch.tensor(classifier.pretrained_cfg["mean"]))
        self.deviation = nn.Buffer(255 * torch.tensor(classifier.pretrained_cfg["std"]))

    def train(self, mode: bool = True) -> ConvBackbone:
        """Batch normalisation keeps its pretrained statistics, since a batch here is one picture."""
        super().train(mode)
        self.body.eval()
        return self

    def forward(self, picture: Tensor, learn: bool = False) -> Features:
        """From [height, width, 3]."""
        with torch.set_grad_enabled(learn):
            stages = self.body(((picture - self.mean) / self.deviation)[None].permute(0, 3, 1, 2))
        first, *coarser = (project(stage) for project, stage in zip(self.projections, stages, strict=True))
        grid = sum((functional.interpolate(one, first.shape[2:], mode="bilinear") for one in coarser), first)
        return Features(grid, stages[-1])

    def gist(self, features: Features, boxes: Tensor) -> Tensor:
        """[boxes, the last stage's channels]: its normalised mean over each box."""
        means = pool(features.deepest, boxes, size_of(features.grid), cells=1, samples=4)
        return functional.layer_norm(means, means.shape[1:])
