"""The AlexNet baseline: the 4,096 features of its last hidden layer for each patch, with weights from a file."""

import functools
from collections.abc import Sequence
from pathlib import Path

import torch
from torchvision.models import alexnet

from phototrace.errors import InputError
from phototrace.images import Photo
from phototrace.provenance.baselines.imagenet_graph import link_by_network, with_weights
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    if options.weights is None:
        raise InputError("the alexnet method needs --weights: torchvision's AlexNet saved as a safetensors file")
    return link_by_network(photos, _network(options.weights), options)


@functools.lru_cache(maxsize=1)
def _network(weights: Path) -> torch.nn.Module:
    with torch.device("meta"):
        empty = alexnet()
    network = with_weights(empty, weights, "torchvision's AlexNet")
    network.set_submodule("classifier.6", torch.nn.Identity())
    return network
