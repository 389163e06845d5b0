"""Saving an embedding network as a model folder, and loading it back into torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from phototrace.models.export import to_onnx
from phototrace.models.folder import WEIGHTS, ModelCard, read_card, read_model_file, write_model
from phototrace.models.networks import build_network
from phototrace.models.tae_format import KIND, ONNX, PATCH_SIDE, SHIPPED, Patches, Vectors

PREPROCESSING = {
    "input": f"uint8 sRGB patches, shape [n, {PATCH_SIDE}, {PATCH_SIDE}, 3]",
    "scaling": "value / 127.5 - 1, inside the network",
}


def save_network(network: nn.Module, name: str, sampling: str, folder: Path, training: dict[str, Any]) -> ModelCard:
    network = network.cpu().eval()
    tensors = {key: tensor.contiguous() for key, tensor in network.state_dict().items()}
    example = {"patches": torch.zeros(2, PATCH_SIDE, PATCH_SIDE, 3, dtype=torch.uint8)}
    files = {WEIGHTS: safetensors.torch.save(tensors), ONNX: to_onnx(network, example, ["vectors"])}
    preprocessing = PREPROCESSING | {"sampling": sampling}
    return write_model(folder, KIND, name, files, preprocessing=preprocessing, training=training)


def load_network(folder: Path = SHIPPED) -> nn.Module:
    card = read_card(folder, KIND)
    network = build_network(card.network)
    network.load_state_dict(safetensors.torch.load(read_model_file(folder, card, WEIGHTS)))
    return network.eval()


def torch_forward(network: nn.Module) -> Callable[[Patches], Vectors]:
    device = next(network.parameters()).device

    @torch.inference_mode()
    def forward(patches: Patches) -> Vectors:
        return network(torch.tensor(patches, device=device)).cpu().numpy()

    return forward
