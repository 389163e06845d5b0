"""The traces head: small convolutions over the backbone's frozen patch features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from phototrace.models.backbone import LAYERS, WIDTH
from phototrace.traces.heatmaps import KINDS

CHANNELS = 64
BLOCKS = 2
CHANNEL_DROPOUT = 0.25


class TracesMember(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reading = nn.Linear(len(LAYERS) * WIDTH, CHANNELS)
        self.around = nn.ModuleList(nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1) for _ in range(BLOCKS))
        self.mixing = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(2 * CHANNELS), nn.GELU(), nn.Linear(2 * CHANNELS, CHANNELS))
            for _ in range(BLOCKS)
        )
        self.logits = nn.Sequential(nn.LayerNorm(CHANNELS), nn.Linear(CHANNELS, len(KINDS)))

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            features = features * nn.functional.dropout(torch.ones_like(features[:, :1, :1]), CHANNEL_DROPOUT)
        state = self.reading(features)
        for around, mixing in zip(self.around, self.mixing, strict=True):
            near = around(state.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            state = state + mixing(torch.cat([near, state - state.mean((1, 2), keepdim=True)], 3))
        return self.logits(state).permute(0, 3, 1, 2)


class TracesHead(nn.Module):
    """Members that learn apart. Their mean is steadier on pictures unlike the training set's."""

    def __init__(self, members: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(TracesMember() for _ in range(members))

    def forward(self, features: Tensor) -> Tensor:
        """From (pictures, LAYERS, rows, columns, WIDTH) to logits (members, pictures, KINDS, rows, columns)."""
        features = layer_norm(features.permute(0, 2, 3, 1, 4), (WIDTH,)).flatten(3)
        return torch.stack([member(features) for member in self.members])
