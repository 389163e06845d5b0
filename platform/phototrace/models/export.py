"""Exporting a torch network, so that running it needs no torch."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import torch
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn


def to_onnx(
    network: nn.Module,
    examples: Mapping[str, Tensor],
    outputs: Sequence[str],
    axes: Mapping[str, Sequence[int]] | None = None,
) -> bytes:
    """`axes` are those of each input that may have any size: by default the first. Theirs must be larger than one."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    free = tuple(dict.fromkeys((axes or {}).get(name, (0,)), torch.export.Dim.DYNAMIC) for name in examples)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            tuple(examples.values()),
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_shapes=free,
            verbose=False,
        )
    ClearMetadataAndDocStringPass()(program.model)  # Each node would carry the paths of the code that made it.
    return program.model_proto.SerializeToString()
