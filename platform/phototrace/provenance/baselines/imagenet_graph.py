"""The paper's learned baselines: an ImageNet classifier's features for a grid of patches, matched as `tae` does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from phototrace.errors import InputError
from phototrace.images import Photo
from phototrace.models.embedder import Vectors
from phototrace.progress import tracked
from phototrace.provenance.baselines.patch_graph import link_by_patches
from phototrace.provenance.baselines.patches import cut_patches, grid_points
from phototrace.provenance.descriptors import note_descriptors
from phototrace.provenance.graph import Link
from phototrace.provenance.options import Options

MAX_PATCHES = 500
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = torch.tensor([0.229, 0.224, 0.225])


def link_by_network(photos: Sequence[Photo], network: torch.nn.Module, options: Options) -> list[Link]:
    described = tracked(photos, "Describing patches", len(photos), options.progress)
    descriptors = [describe(photo, network) for photo in described]
    note_descriptors(descriptors)
    return link_by_patches(descriptors, options.progress)


@torch.inference_mode()
def describe(photo: Photo, network: torch.nn.Module) -> Vectors:
    features = network(standardised(cut_patches(photo.pixels, grid_points(photo.pixels, MAX_PATCHES)), network))
    return torch.nn.functional.normalize(features).cpu().numpy()


def standardised(pictures: np.ndarray, network: torch.nn.Module) -> torch.Tensor:
    """From uint8 [n, height, width, 3] to what an ImageNet network takes, on its device."""
    batch = ((torch.from_numpy(pictures) / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION).permute(0, 3, 1, 2)
    return batch.to(next(network.parameters()).device)


def with_weights(network: torch.nn.Module, file: Path, name: str) -> torch.nn.Module:
    """Fills a network made on the meta device. Only safetensors is read, since a `.pth` file is a pickle."""
    try:
        network.load_state_dict(load_file(file), assign=True)
    except OSError as error:
        raise InputError(f"cannot read the weights in {file}: {error}") from error
    except SafetensorError as error:
        raise InputError(f"{file} is damaged or is not a safetensors file") from error
    except RuntimeError as error:
        raise InputError(f"{file} does not hold the weights of {name}") from error
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return network.to(device, torch.float32, memory_format=torch.channels_last).eval()
