"""SigLIP's image tower, frozen. It is written out here because transformers takes seconds to import."""

from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace

import safetensors
import torch
from torch import Tensor
from torch.nn import functional

from phototrace.models.hub import loading, model_file
from phototrace.models.int8 import Int8Linear, has_fast_int8

WIDTH, HEADS, DEPTH = 768, 12, 12
PATCH, SIDE = 16, 224
CELLS = SIDE // PATCH
PREFIX = "vision_model."


class ImageTower:
    """Its parts are named as in the hub's file."""

    def __init__(self, name: str, device: torch.device) -> None:
        with safetensors.safe_open(model_file(name), "pt", str(device)) as file:
            keys = (key for key in file.offset_keys() if key.startswith(PREFIX))
            self.tensors = {key.removeprefix(PREFIX): file.get_tensor(key) for key in keys}
        self.device, self.linears = device, dict[str, Callable[[Tensor], Tensor]]()
        for part in [
            key.removesuffix(".weight")
            for key in self.tensors
            if key.endswith(("proj.weight", "fc1.weight", "fc2.weight"))
        ]:
            own = {kind: self.tensors.pop(f"{part}.{kind}") for kind in ("weight", "bias")}
            is_quicker = part.startswith("encoder") and device.type == "cpu" and has_fast_int8()
            self.linears[part] = Int8Linear(SimpleNamespace(**own)) if is_quicker else partial(functional.linear, **own)

    def __call__(self, picture: Tensor, side: int = SIDE) -> list[Tensor]:
        """From [height, width, 3] in 0 to 255, squeezed to a square. Each layer's patches, [1, patches, WIDTH]."""
        square = _resized(picture.to(self.device).permute(2, 0, 1)[None].float(), side) / 127.5 - 1
        patches = functional.conv2d(square, *self._weights("embeddings.patch_embedding"), stride=PATCH)
        layers = [(patches.flatten(2).transpose(1, 2) + self._positions(side // PATCH)).contiguous()]
        for part in (f"encoder.layers.{depth}" for depth in range(DEPTH)):
            normed = self._norm(layers[-1], f"{part}.layer_norm1")
            attended = _attend(*(self.linears[f"{part}.self_attn.{role}_proj"](normed) for role in "qkv"))
            state = layers[-1] + self.linears[f"{part}.self_attn.out_proj"](attended)
            layers.append(self._feed_forward(state, part, "layer_norm2"))
        return layers

    def pool(self, patches: Tensor, shown: Tensor | None = None) -> Tensor:
        """A unit vector in the space shared with text, for each row of `shown` [regions, patches] or for the whole."""
        probes = self.tensors["head.probe"].expand(1, 1 if shown is None else len(shown), -1)
        normed = self._norm(patches, "post_layernorm")
        weights, biases = (self.tensors[f"head.attention.in_proj_{kind}"].chunk(3) for kind in ("weight", "bias"))
        query, key, value = map(functional.linear, (probes, normed, normed), weights, biases, strict=True)
        pooled = self.linears["head.attention.out_proj"](_attend(query, key, value, shown))
        return functional.normalize(self._feed_forward(pooled, "head", "layernorm")[0].float())

    def embed(self, picture: Tensor, side: int = SIDE) -> Tensor:
        return self.pool(self(picture, side)[-1])[0]

    def _positions(self, cells: int) -> Tensor:
        """A smaller grid skips some rows and columns. Blends of them, as transformers makes, name things far worse."""
        kept = torch.linspace(0, CELLS - 1, cells).round().long()
        return self.tensors["embeddings.position_embedding.weight"][(CELLS * kept[:, None] + kept).flatten()]

    def _feed_forward(self, state: Tensor, part: str, norm: str) -> Tensor:
        hidden = self.linears[f"{part}.mlp.fc1"](self._norm(state, f"{part}.{norm}"))
        return state + self.linears[f"{part}.mlp.fc2"](functional.gelu(hidden, approximate="tanh"))

    def _norm(self, state: Tensor, part: str) -> Tensor:
        return functional.layer_norm(state, (WIDTH,), *self._weights(part), eps=1e-6)

    def _weights(self, part: str) -> tuple[Tensor, Tensor]:
        return self.tensors[f"{part}.weight"], self.tensors[f"{part}.bias"]


def _attend(query: Tensor, key: Tensor, value: Tensor, shown: Tensor | None = None) -> Tensor:
    heads = (one.unflatten(2, (HEADS, -1)).transpose(1, 2) for one in (query, key, value))
    return functional.scaled_dot_product_attention(*heads, shown).transpose(1, 2).flatten(2)


def _resized(grid: Tensor, side: int) -> Tensor:
    return functional.interpolate(grid, (side, side), mode="bicubic", antialias=True)


@cache
def load_image_tower(name: str, device: torch.device) -> ImageTower:
    with loading(name):
        return ImageTower(name, device)
