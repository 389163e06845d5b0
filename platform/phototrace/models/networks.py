"""The two embedding networks. Both map uint8 RGB patches [n, 64, 64, 3] to unit vectors [n, 256]."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, normalize

from phototrace.errors import InputError
from phototrace.models.tae_format import DIMENSIONS

GREY_LEVEL = 1 / 127.5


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
    """Reads a patch as a 16x16 sketch of even contrast, plus its mean colour and its energy at three scales.

    The sketch keeps positions apart, so edits move different patches in unrelated directions and distances add up
    along a chain. Features pooled over the patch move alike for all, which puts two blurred siblings side by side.
    """

    SKETCH = 16 * 16 * 3
    SUMMARY = 6

    def __init__(self) -> None:
        super().__init__()
        self.direct = nn.Linear(self.SKETCH, DIMENSIONS, bias=False)
        self.tone = nn.Linear(self.SUMMARY, DIMENSIONS, bias=False)
        self.tower = nn.Sequential(
            _convolution(3, 24, 4, stride=2, padding=1),
            _convolution(24, 48, 4, stride=2, padding=1),
            nn.Flatten(),
            nn.Linear(48 * 4 * 4, DIMENSIONS, bias=False),
        )
        # Without this, hard negatives draw every patch to one point, where the loss is merely the margins' sum.
        self.spread = nn.BatchNorm1d(DIMENSIONS, affine=False)
        with torch.no_grad():  # Start from the grey sketch itself, which is already a fair descriptor.
            self.direct.weight.copy_(torch.eye(DIMENSIONS).repeat(1, 3) / 3)

    def forward(self, patches: Tensor) -> Tensor:
        sketch, summary = _sketch_and_summary(_centred(patches))
        return normalize(self.spread(self.direct(sketch.flatten(1)) + self.tower(sketch) + self.tone(summary)).float())


def _sketch_and_summary(pixels: Tensor) -> tuple[Tensor, Tensor]:
    half = avg_pool2d(pixels, 2)
    quarter = avg_pool2d(half, 2)
    colour = quarter.mean(dim=(2, 3), keepdim=True)
    # Averaging takes away exactly the energy of the detail that it removes.
    full, middle, coarse = ((level * level).flatten(1).mean(dim=1, keepdim=True) for level in (pixels, half, quarter))
    contrast = (quarter - colour).square().flatten(1).mean(dim=1, keepdim=True) + GREY_LEVEL**2
    detail = (torch.cat([full - middle, middle - coarse], dim=1).relu() + GREY_LEVEL**2 / 4) / contrast
    summary = torch.cat([2 * colour.flatten(1), contrast.log() / 2 + 1.3, detail.log() / 4 + 1], dim=1)
    return (quarter - colour) / contrast.sqrt()[..., None, None], summary


NETWORKS: dict[str, type[nn.Module]] = {"compact": CompactNetwork, "paper": PaperNetwork}


def build_network(name: str) -> nn.Module:
    if name not in NETWORKS:
        raise InputError(f"there is no network called {name!r}; choose from {', '.join(NETWORKS)}")
    return NETWORKS[name]().to(memory_format=torch.channels_last)


def _centred(patches: Tensor) -> Tensor:
    """In place: fresh memory for each term took a third of a training step on a CPU."""
    return patches.float().mul_(GREY_LEVEL).sub_(1).permute(0, 3, 1, 2)


def _convolution(inputs: int, outputs: int, size: int, padding: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding), nn.BatchNorm2d(outputs), nn.ReLU())
