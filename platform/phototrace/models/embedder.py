"""Turning patches into transformation-aware embeddings. On a CPU this never imports torch."""

import ctypes
import functools
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from phototrace.errors import InputError
from phototrace.models.folder import CARD, ModelCard, read_card, read_model_file
from phototrace.models.runtime import open_onnx
from phototrace.models.tae_format import DIMENSIONS, KIND, ONNX, PATCH_SIDE, SHIPPED, Patches, Vectors

CPU_BATCH = 32
GPU_BATCH = 1024


class Embedder:
    """Safe to share between threads. Each call uses one core, so callers spread work with `map_threads`."""

    def __init__(self, card: ModelCard, forward: Callable[[Patches], Vectors], batch: int) -> None:
        self.card, self.id = card, card.id
        self._forward, self._batch = forward, batch

    def embed(self, patches: Patches) -> Vectors:
        if patches.dtype != np.uint8 or patches.shape[1:] != (PATCH_SIDE, PATCH_SIDE, 3):
            raise InputError(f"patches must be uint8 of shape (n, 64, 64, 3), not {patches.dtype} {patches.shape}")
        vectors = np.empty((len(patches), DIMENSIONS), np.float32)
        for start in range(0, len(patches), self._batch):
            rows = slice(start, start + self._batch)
            vectors[rows] = self._forward(np.ascontiguousarray(patches[rows]))
        return vectors


def load_embedder(folder: Path | None = None) -> Embedder:
    """The model in `folder`, or the shipped one. Cached until the folder holds another model."""
    folder = Path(folder or SHIPPED)
    if folder.name == CARD:
        folder = folder.parent
    return _load(folder.absolute(), read_card(folder, KIND).id)


@functools.lru_cache(maxsize=4)
def _load(folder: Path, _id: str) -> Embedder:
    card = read_card(folder, KIND)
    if _has_gpu():
        from phototrace.models.weights import load_network, torch_forward

        return Embedder(card, torch_forward(load_network(folder).cuda()), GPU_BATCH)
    return Embedder(card, onnx_forward(read_model_file(folder, card, ONNX)), CPU_BATCH)


def onnx_forward(model: bytes) -> Callable[[Patches], Vectors]:
    session = open_onnx(model)
    return lambda patches: session.run(None, {"patches": patches})[0]


def _has_gpu() -> bool:
    """Looks for NVIDIA's driver first, since asking torch costs three seconds."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or not find_spec("torch"):
        return False
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
