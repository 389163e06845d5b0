"""The recognition network: a code for each pooled region, with a second opinion on its box and objectness."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.boxes import decode, encode

OFFSET_SCALES = (10.0, 10.0, 5.0, 5.0)


class Recognition(nn.Module):
    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        width = architecture.recognition_width
        self.fc1 = nn.Linear(channels * architecture.grid**2, width)
        self.fc2 = nn.Linear(width, width)
        self.dropout = nn.Dropout(architecture.dropout)
        self.output = nn.Linear(width, 5)
        nn.init.normal_(self.output.weight, std=0.001)

    def forward(self, pooled: Tensor) -> Tensor:
        """[regions, width]"""
        return self.dropout(self.fc2(self.dropout(self.fc1(pooled).relu())).relu())

    def refine(self, codes: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Better boxes, and their confidences from 0 to 1."""
        output = self.output(codes)
        return decode(output[:, 1:] / boxes.new_tensor(OFFSET_SCALES), boxes), output[:, 0].sigmoid()

    def losses(self, positives: Tensor, negatives: Tensor, boxes: Tensor, true_boxes: Tensor) -> dict[str, Tensor]:
        """`positives` and `negatives` are codes. `boxes` and `true_boxes` belong to the positives."""
        output = self.output(torch.cat([positives, negatives])).float()
        wanted = encode(true_boxes, boxes) * boxes.new_tensor(OFFSET_SCALES)
        is_positive = torch.arange(len(output), device=output.device) < len(positives)
        return {
            "objectness": functional.binary_cross_entropy_with_logits(output[:, 0], is_positive.float()),
            "box": functional.smooth_l1_loss(output[is_positive, 1:], wanted),
        }
