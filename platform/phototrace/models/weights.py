"""Saving an embedding network as a model folder, and loading it back into torch."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from phototrace.models.embedder import KIND, ONNX, PATCH_SIDE, SHIPPED, Patches, Vectors
from phototrace.models.folder import WEIGHTS, ModelCard, read_card, read_model_file, write_model
from phototrace.models.networks import build_network

PREPROCESSING = {
    "input": f"uint8 sRGB patches, shape [n, {PATCH_SIDE}, {PATCH_SIDE}, 3]",
    "scaling": "value / 127.5 - 1, inside the network",
}


def save_network(network: nn.Module, name: str, sampling: str, folder: Path, training: dict[str, Any]) -> ModelCard:
    network = network.cpu().eval()
    tensors = {key: tensor.contiguous() for key, tensor in network.state_dict().items()}
    files = {WEIGHTS: safetensors.torch.save(tensors), ONNX: _to_onnx(network)}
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


def _to_onnx(network: nn.Module) -> bytes:
    """The tracing exporter is deprecated, but takes a tenth of the time and writes no source paths into the file."""
    stream = io.BytesIO()
    example = torch.zeros(2, PATCH_SIDE, PATCH_SIDE, 3, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            stream,  # type: ignore[arg-type]
            dynamo=False,
            input_names=["patches"],
            output_names=["vectors"],
            dynamic_axes={"patches": {0: "n"}, "vectors": {0: "n"}},
        )
    return stream.getvalue()
