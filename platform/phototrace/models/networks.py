"""The two embedding networks. Both map uint8 RGB patches [n, 64, 64, 3] to unit vectors [n, 256]."""

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor, nn
from torch.nn.functional import conv2d, normalize

from phototrace.errors import InputError
from phototrace.models.embedder import DIMENSIONS

TO_YCBCR = ((0.299, 0.587, 0.114), (-0.169, -0.331, 0.5), (0.5, -0.419, -0.081))
BLOCK = 4


class PaperNetwork(nn.Module):
    """Table 1 of "Learning Transformation-Aware Embeddings for Image Forensics"."""

    CONVOLUTIONS = ((3, 32, 11, 9), (32, 64, 9, 7), (64, 128, 7, 5), (128, 256, 5, 3), (256, 512, 3, 1))

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(
                nn.Sequential(_convolution(inputs, outputs, size, padding=padding), nn.MaxPool2d(2))
                for inputs, outputs, size, padding in self.CONVOLUTIONS
            ),
            nn.Flatten(),
            nn.Linear(512 * 3 * 3, 1024),
            nn.BatchNorm1d(1024),
            nn.ReLU(),
            nn.Linear(1024, DIMENSIONS),
        )

    def forward(self, patches: Tensor) -> Tensor:
        return normalize(self.layers(_centred(patches)).float())


class CompactNetwork(nn.Module):
    """Convolutions over block spectra, pooled in rings round the keypoint.

    The fixed first layer and the pooling supply what a large network must learn from many examples: blur, contrast
    and compression shift a log spectrum alike for any content, and a turn or a mirror changes a ring little.
    """

    def __init__(self) -> None:
        super().__init__()
        self.spectra = BlockSpectra()
        self.stages = nn.ModuleList(
            [
                nn.BatchNorm2d(BlockSpectra.CHANNELS, affine=False),
                _convolution(BlockSpectra.CHANNELS, 48, 4, stride=2, padding=1),
                _convolution(48, 96, 4, stride=2, padding=1),
            ]
        )
        self.pools = nn.ModuleList([RingPool(16, rings=4), RingPool(8, rings=3), RingPool(4, rings=2)])
        features = BlockSpectra.CHANNELS * 6 + 48 * 5 + 96 * 4
        self.balance = nn.BatchNorm1d(features)
        self.direct = nn.Linear(features, DIMENSIONS, bias=False)
        self.hidden = nn.Sequential(
            nn.Linear(features, 384, bias=False), nn.BatchNorm1d(384), nn.ReLU(), nn.Linear(384, DIMENSIONS, bias=False)
        )
        # Without this, hard negatives draw every patch to one point, where the loss is merely the margins' sum.
        self.spread = nn.BatchNorm1d(DIMENSIONS, affine=False)

    def forward(self, patches: Tensor) -> Tensor:
        maps, pooled = self.spectra(_centred(patches)), []
        for stage, pool in zip(self.stages, self.pools, strict=True):
            maps = stage(maps)
            pooled.append(pool(maps))
        features = self.balance(torch.cat(pooled, dim=1))
        return normalize(self.spread(self.direct(features) + self.hidden(features)).float())


class BlockSpectra(nn.Module):
    """Each 4x4 block's mean colour, its two slopes, and the log size of its cosine coefficients: [n, 32, 16, 16]."""

    CHANNELS = 32
    SIGNED = 5
    FLOOR = 1 / 127.5
    """About one grey level, so that rounding in flat areas does not swing the logarithm."""
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        waves = dct(np.eye(BLOCK), axis=0, norm="ortho")
        signed = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 0, 1), (0, 1, 0)]
        luma = [(0, down, across) for down in range(BLOCK) for across in range(BLOCK)][1:]
        chroma = [(plane, down, across) for plane in (1, 2) for down in range(3) for across in range(3 - down)]
        filters = [
            np.einsum("c,y,x->cyx", TO_YCBCR[plane], waves[down], waves[across])
            for plane, down, across in signed + luma + chroma
        ]
        self.register_buffer("filters", torch.tensor(np.stack(filters), dtype=torch.float32), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        # Half precision would round away the faint traces that these coefficients are here for.
        with torch.autocast(pixels.device.type, enabled=False):
            blocks = conv2d(pixels, self.filters, stride=BLOCK)
            return torch.cat([blocks[:, : self.SIGNED], (blocks[:, self.SIGNED :].abs() + self.FLOOR).log()], dim=1)


class RingPool(nn.Module):
    """Means over soft rings, then the left-right and top-bottom balance: [n, c, side, side] to [n, c * (rings + 2)]."""

    weights: Tensor

    def __init__(self, side: int, rings: int) -> None:
        super().__init__()
        down, across = (np.indices((side, side)).reshape(2, -1) + 0.5) * 2 / side - 1
        radius = np.hypot(down, across)
        weights = [np.exp(-(((radius - middle) * rings) ** 2)) for middle in np.linspace(0, 1, rings)]
        weights += [slope * np.exp(-2 * radius**2) for slope in (across, down)]
        scaled = np.stack([weight / np.abs(weight).sum() for weight in weights])
        self.register_buffer("weights", torch.tensor(scaled, dtype=torch.float32), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.weights @ maps.permute(0, 2, 3, 1).flatten(1, 2)).flatten(1)


NETWORKS: dict[str, type[nn.Module]] = {"compact": CompactNetwork, "paper": PaperNetwork}


def build_network(name: str) -> nn.Module:
    if name not in NETWORKS:
        raise InputError(f"there is no network called {name!r}; choose from {', '.join(NETWORKS)}")
    return NETWORKS[name]().to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _centred(patches: Tensor) -> Tensor:
    return patches.float().permute(0, 3, 1, 2) / 127.5 - 1


def _convolution(inputs: int, outputs: int, size: int, padding: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding), nn.BatchNorm2d(outputs), nn.ReLU())
