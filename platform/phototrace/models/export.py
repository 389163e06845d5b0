"""Exporting a torch network, so that running it needs no torch."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import torch
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn


def to_onnx(network: nn.Module, examples: Mapping[str, Tensor], outputs: Sequence[str]) -> bytes:
    """The first axis of every input is the batch, of any size. The examples' batch must be larger than one."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    batch = torch.export.Dim("n")
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            tuple(examples.values()),
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_shapes=tuple({0: batch} for _ in examples),
            verbose=False,
        )
    ClearMetadataAndDocStringPass()(program.model)  # Each node would carry the paths of the code that made it.
    return program.model_proto.SerializeToString()
