"""The ResNet-18 baseline: 512 pooled features a patch, with ImageNet weights from the model hub or a file."""

import functools
from collections.abc import Sequence
from pathlib import Path

import torch
from torchvision.models import resnet18

from phototrace.images import Photo
from phototrace.models.hub import model_file
from phototrace.provenance.baselines.imagenet_graph import link_by_network, with_weights
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

HUB_MODEL = "timm/resnet18.a1_in1k"


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    return link_by_network(photos, _network(options.weights), options)


@functools.lru_cache(maxsize=1)
def _network(weights: Path | None) -> torch.nn.Module:
    with torch.device("meta"):
        empty = resnet18()
    network = with_weights(empty, weights or model_file(HUB_MODEL), "torchvision's ResNet-18")
    network.fc = torch.nn.Identity()
    return network
