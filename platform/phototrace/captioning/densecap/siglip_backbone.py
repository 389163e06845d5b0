"""SigLIP as a DenseCap's backbone. Its own weights stay on the hub, and only the layers above them are learnt."""

import hashlib

import torch
from torch import Tensor, nn
from torch.nn import functional

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.backbone import Features
from phototrace.captioning.densecap.boxes import rescale, shared_areas, widen
from phototrace.captioning.densecap.localisation import STRIDE, size_of
from phototrace.captioning.siglip import CELLS, WIDTH, ImageTower, load_image_tower

SURROUNDINGS = 0.5
PICTURES_REMEMBERED = 400


class SiglipBackbone(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.name, self.stages = architecture.backbone, architecture.stages
        self.channels = architecture.channels or WIDTH
        self.dropout = nn.Dropout(architecture.dropout)
        self.projection = nn.Linear(WIDTH * len(self.stages), self.channels)
        self.context = nn.ModuleList(nn.Conv2d(self.channels, self.channels, 3, padding=n, dilation=n) for n in (1, 3))
        self._seen: dict[bytes, tuple[Tensor, Tensor]] = {}

    @property
    def tower(self) -> ImageTower:
        return load_image_tower(self.name, self.projection.weight.device)

    def forward(self, picture: Tensor, _learn: bool = False) -> Features:
        read, deepest = self._remembered(picture) if self.training else self._layers(picture)
        grid = self.projection(self.dropout(read)).transpose(1, 2).unflatten(2, (CELLS, CELLS))
        for convolution in self.context:
            grid = grid + convolution(grid.relu())
        cells = [side // STRIDE for side in picture.shape[:2]]
        return Features(functional.interpolate(grid, cells, mode="bilinear"), deepest)

    def _layers(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        layers = self.tower(picture)
        return torch.cat([functional.layer_norm(layers[stage], (WIDTH,)) for stage in self.stages], 2), layers[-1]

    def _remembered(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The tower takes ten times as long as all that learns, so a small set passes through it only once."""
        key = hashlib.sha256(picture.cpu().numpy().tobytes()).digest()
        layers = self._seen.get(key) or self._layers(picture)
        if len(self._seen) < PICTURES_REMEMBERED:
            self._seen[key] = layers
        return layers

    def gist(self, features: Features, boxes: Tensor) -> Tensor:
        """SigLIP's vector for each box with its surroundings, pooled from the whole picture's patches."""
        steps = torch.arange(CELLS, device=boxes.device)
        corners = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).view(-1, 2)
        around = rescale(widen(boxes, SURROUNDINGS), size_of(features.grid), (CELLS, CELLS))
        return self.tower.pool(features.deepest, shared_areas(around, torch.cat([corners, corners + 1], 1).float()) > 0)
