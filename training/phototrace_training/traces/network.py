"""The traces head: small convolutions over the backbone's frozen patch features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from phototrace.models.backbone import LAYERS, WIDTH
from phototrace.traces.heatmaps import KINDS

CHANNELS = 128
BLOCKS = 3
MEMBER_LAYERS = ((3, 6, 9, 12), (3, 6, 9), (6, 9, 12), (3, 6))
"""Members that read different layers err differently."""


class TracesMember(nn.Module):
    def __init__(self, layers: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = [LAYERS.index(layer) for layer in layers]
        self.reading = nn.Sequential(nn.Dropout(0.15), nn.Linear(len(layers) * WIDTH, CHANNELS))
        self.around = nn.ModuleList(
            nn.Conv2d(CHANNELS, CHANNELS, 5, padding=2, padding_mode="replicate", groups=CHANNELS) for _ in range(BLOCKS)
        )
        self.mixing = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(2 * CHANNELS), nn.Linear(2 * CHANNELS, CHANNELS), nn.GELU(), nn.Linear(CHANNELS, CHANNELS)
            )
            for _ in range(BLOCKS)
        )
        self.logits = nn.Sequential(nn.LayerNorm(CHANNELS), nn.Linear(CHANNELS, len(KINDS)))

    def forward(self, features: Tensor) -> Tensor:
        state = self.reading(torch.cat([features[:, layer] for layer in self.layers], 3))
        for around, mixing in zip(self.around, self.mixing, strict=True):
            near = around(state.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            state = state + mixing(torch.cat([near, state - state.mean((1, 2), keepdim=True)], 3))
        return self.logits(state).permute(0, 3, 1, 2)


class TracesHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(map(TracesMember, MEMBER_LAYERS))

    def forward(self, features: Tensor) -> Tensor:
        """From (pictures, LAYERS, rows, columns, WIDTH) to logits (members, pictures, KINDS, rows, columns)."""
        features = layer_norm(features, (WIDTH,))
        return torch.stack([member(features) for member in self.members])
