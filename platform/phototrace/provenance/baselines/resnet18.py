"""The ResNet-18 baseline: 512 pooled features a patch, with ImageNet weights from the model hub or a file."""

import functools
from collections.abc import Sequence
from pathlib import Path

import torch
from torchvision.models import resnet18

from phototrace.errors import UnavailableError
from phototrace.images import Photo
from phototrace.provenance.baselines.imagenet_graph import link_by_network, with_weights
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

HUB_MODEL = "timm/resnet18.a1_in1k"
HUB_FILE = "model.safetensors"


def find_links(photos: Sequence[Photo], options: Options) -> list[Link]:
    return link_by_network(photos, _network(options.weights), options)


@functools.lru_cache(maxsize=1)
def _network(weights: Path | None) -> torch.nn.Module:
    with torch.device("meta"):
        empty = resnet18()
    network = with_weights(empty, weights or _hub_weights(), "ResNet-18")
    network.fc = torch.nn.Identity()
    return network


def _hub_weights() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(HUB_MODEL, HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(HUB_MODEL, HUB_FILE))
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise UnavailableError(
            f"cannot download {HUB_MODEL} ({type(error).__name__}); connect once, or give its {HUB_FILE} as --weights"
        ) from error
