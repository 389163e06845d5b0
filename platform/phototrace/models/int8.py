"""Running a transformer's linear layers in 8-bit integers on x86 processors."""

import torch
from torch import Tensor, nn

ZERO = 128


class Int8Linear(nn.Module):
    """Scales each token and each output channel by itself.

    PyTorch's dynamic quantisation uses one scale for a whole batch, so an image's captions would depend on the
    images that happen to be captioned with it.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # Seven bits: without VNNI, pairs of products are added in 16 bits, which eight would overflow.
        weight, scale = _scaled(linear.weight.detach().float(), 63)
        self.packed = torch.ops.onednn.qlinear_prepack(weight.round_().to(torch.int8), None)
        self.scale, self.zeros = scale.flatten(), torch.zeros(len(scale), dtype=torch.long)
        self.bias = None if linear.bias is None else linear.bias.detach().float()

    def forward(self, inputs: Tensor) -> Tensor:
        rows, scale = _scaled(inputs.reshape(-1, inputs.shape[-1]), 127)
        levels = rows.add_(ZERO + 0.5).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, ZERO, self.packed, self.scale, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scale)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)


def _scaled(rows: Tensor, top: int) -> tuple[Tensor, Tensor]:
    scale = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-8).div_(top)
    return rows / scale, scale


def has_fast_int8() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def quicken(module: nn.Module, device: torch.device) -> None:
    """Changes nothing where eight bits are no quicker."""
    if device.type != "cpu" or not has_fast_int8():
        return
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quicken(child, device)
