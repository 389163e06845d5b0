"""The DELF baseline (Noh and others, 2017): ResNet-50's local features, chosen by attention and reduced by PCA.

The backbone is ImageNet's, and the attention is ours: `phototrace train delf` learns it.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

import cv2
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.models import resnet50

from phototrace.images import Photo, Pixels
from phototrace.models.hub import model_file
from phototrace.provenance.baselines.imagenet_graph import standardised, with_weights
from phototrace.provenance.baselines.keypoint_graph import LocalFeatures, link_by_keypoints
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

BACKBONE = "timm/resnet50.a1_in1k"
SHIPPED = Path(__file__).with_name("delf.safetensors")
CHANNELS, DIMENSIONS, STRIDE = 1024, 40, 16
SIDES = (128, 181, 256, 362, 512)
FEATURES = 1000
TOLERANCE_PIXELS = 20.0


class DelfHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.Sequential(nn.Linear(CHANNELS, 512), nn.ReLU(), nn.Linear(512, 1), nn.Softplus())
        self.pca = nn.Linear(CHANNELS, DIMENSIONS)


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    head = with_weights(DelfHead(), options.weights or SHIPPED, "`phototrace train delf`")
    extract = functools.partial(describe, network=backbone(), head=head)
    return link_by_keypoints(photos, extract, options, tolerance=TOLERANCE_PIXELS)


@functools.cache
def backbone() -> nn.Module:
    """Up to the end of conv4."""
    with torch.device("meta"):
        empty = resnet50()
    return nn.Sequential(*list(with_weights(empty, model_file(BACKBONE), "torchvision's ResNet-50").children())[:7])


@torch.no_grad()
def feature_map(pixels: Pixels, side: int, network: nn.Module) -> tuple[Tensor, Tensor]:
    """At this longest side: features [n, 1024], and where each lies in `pixels` [n, 2]."""
    size = [max(STRIDE, round(own * side / max(pixels.shape[:2]))) for own in pixels.shape[1::-1]]
    features = network(standardised(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)[None], network))[0]
    places = torch.cartesian_prod(*map(torch.arange, features.shape[1:])).flip(1) * STRIDE
    return features.flatten(1).T, places * torch.tensor(pixels.shape[1::-1]) / torch.tensor(size)


@torch.no_grad()
def describe(pixels: Pixels, network: nn.Module, head: DelfHead) -> LocalFeatures:
    maps = [feature_map(pixels, side, network) for side in SIDES]
    features, places = (torch.cat(parts) for parts in zip(*maps, strict=True))
    kept = head.attention(features)[:, 0].argsort(descending=True)[:FEATURES]
    return LocalFeatures(places[kept.cpu()].numpy(), normalize(head.pca(normalize(features[kept]))).cpu().numpy())
