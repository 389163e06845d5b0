"""DINOv2's patch features, without torch: an ONNX graph that takes its weights from the hub's file."""

import functools
import math
import threading
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from phototrace.images import Pixels
from phototrace.models.hub import model_file

MODEL = "facebook/dinov2-small"
PATCH = 14
WIDTH, HEADS, DEPTH = 384, 6, 12
LAYERS = (3, 6, 9, 12)
"""Early layers keep texture and edges; the last knows what things are."""
MEAN, DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
MOST_ELONGATED = 4

_loading = threading.Lock()


@dataclass(frozen=True)
class PatchFeatures:
    layers: np.ndarray
    """(len(LAYERS), rows, columns, WIDTH). The grid spans the whole picture."""
    descriptors: np.ndarray
    """(rows, columns, WIDTH) unit vectors, for matching."""


class Backbone:
    """Safe to share between threads. Each call uses one core."""

    def __init__(self) -> None:
        import onnxruntime
        from safetensors.numpy import load_file

        weights = load_file(model_file(MODEL))
        graph = _Graph(weights)
        self._values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in graph.arrays.values()]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_external_initializers(list(graph.arrays), self._values)
        self._session = onnxruntime.InferenceSession(graph.model(), options, providers=["CPUExecutionProvider"])
        self._projection = weights["embeddings.patch_embeddings.projection.weight"].reshape(WIDTH, -1).T.copy()
        positions = weights["embeddings.position_embeddings"][0]
        self._first = weights["embeddings.cls_token"][0] + positions[:1]
        side = math.isqrt(len(positions))
        self._positions = positions[1:].reshape(side, side, -1) + weights["embeddings.patch_embeddings.projection.bias"]

    def describe(self, pixels: Pixels, patches: int | tuple[int, int]) -> PatchFeatures:
        """The picture is resized to about this many patches, or to these columns and rows."""
        columns, rows = grid_of(pixels, patches) if isinstance(patches, int) else patches
        scaled = (resized(pixels, (columns * PATCH, rows * PATCH)) - MEAN) / DEVIATION
        cut = scaled.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
        parts = np.split(self._positions, WIDTH // 4, axis=2)  # OpenCV's bicubic takes few channels at a time.
        positions = np.dstack([cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC) for part in parts])
        tokens = np.vstack([self._first, cut @ self._projection + positions.reshape(-1, WIDTH)])
        *layers, last = (one[1:].reshape(rows, columns, WIDTH) for one in self._session.run(None, {"tokens": tokens}))
        return PatchFeatures(np.stack(layers), last / np.linalg.norm(last, axis=2, keepdims=True))


def load_backbone() -> Backbone:
    """Downloads 88 MB once. Raises `UnavailableError` if it is not here and cannot be fetched."""
    with _loading:
        return _load()


@functools.cache
def _load() -> Backbone:
    return Backbone()


def grid_of(pixels: Pixels, patches: int) -> tuple[int, int]:
    """Columns and rows."""
    shape = min(MOST_ELONGATED, max(1 / MOST_ELONGATED, pixels.shape[1] / pixels.shape[0]))
    return round(math.sqrt(patches * shape)), round(math.sqrt(patches / shape))


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC)


class _Graph:
    """The transformer's layers over (tokens, WIDTH)."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights, self.nodes = weights, list[Any]()
        self.arrays: dict[str, np.ndarray] = {}
        state, self.outputs = "tokens", []
        for depth in range(1, DEPTH + 1):
            state = self._layer(state, f"encoder.layer.{depth - 1}")
            self.outputs += [state] * (depth in LAYERS)
        self.outputs.append(self._norm(state, "layernorm"))

    def model(self) -> bytes:
        from onnx import TensorProto, helper

        held = [
            TensorProto(
                name=name,
                data_type=TensorProto.FLOAT,
                dims=array.shape,
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": "location", "value": "memory"}],
            )
            for name, array in self.arrays.items()
        ]
        ends = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", WIDTH]) for name in ("tokens", *self.outputs)
        ]
        graph = helper.make_graph(self.nodes, "dinov2", ends[:1], ends[1:], held)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9).SerializeToString()

    def _layer(self, state: str, name: str) -> str:
        normed, size = self._norm(state, f"{name}.norm1"), WIDTH // HEADS
        split, merged = self._op("Constant", value_ints=[-1, HEADS, size]), self._op("Constant", value_ints=[-1, WIDTH])
        query, key, value = (
            self._op(
                "Transpose",
                self._op("Reshape", self._linear(normed, f"{name}.attention.attention.{part}", gain), split),
                perm=order,
            )
            for part, gain, order in (("query", size**-0.5, (1, 0, 2)), ("key", 1, (1, 2, 0)), ("value", 1, (1, 0, 2)))
        )
        attended = self._op("MatMul", self._op("Softmax", self._op("MatMul", query, key)), value)
        attended = self._op("Reshape", self._op("Transpose", attended, perm=(1, 0, 2)), merged)
        gains = [self.weights[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2)]
        state = self._op("Add", state, self._linear(attended, f"{name}.attention.output.dense", gains[0]))
        hidden = self._op("Gelu", self._linear(self._norm(state, f"{name}.norm2"), f"{name}.mlp.fc1"))
        return self._op("Add", state, self._linear(hidden, f"{name}.mlp.fc2", gains[1]))

    def _linear(self, value: str, name: str, gain: float | np.ndarray = 1) -> str:
        weight, bias = (self.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        weight *= np.float32(gain).reshape(-1, 1)
        return self._op("Gemm", value, self._held(weight), self._held(bias * np.float32(gain)), transB=1)

    def _norm(self, value: str, name: str) -> str:
        scale, bias = (self._held(self.weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self._op("LayerNormalization", value, scale, bias, epsilon=1e-6)

    def _held(self, array: np.ndarray) -> str:
        self.arrays[name := f"weight{len(self.arrays)}"] = array
        return name

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        from onnx import helper

        self.nodes.append(helper.make_node(kind, inputs, [name := f"value{len(self.nodes)}"], **attributes))
        return name
