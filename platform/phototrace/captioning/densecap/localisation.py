"""The localisation layer: anchors, box regression, sampling and bilinear region pooling."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.boxes import Size, clip, decode, encode, ious, pool, suppress

STRIDE = 16
ASPECT_RATIOS = (0.5, 1.0, 2.0)
POSITIVE_OVERLAP, NEGATIVE_OVERLAP = 0.7, 0.3
CANDIDATES_PER_PROPOSAL = 8
TIE_BREAK = 1e-3


class SampledBoxes(NamedTuple):
    positives: Tensor
    negatives: Tensor
    matches: Tensor
    """For each positive box, the number of its true region."""


def size_of(grid: Tensor) -> Size:
    return STRIDE * grid.shape[3], STRIDE * grid.shape[2]


class ProposalHead(nn.Module):
    def __init__(self, channels: int, width: int, anchors: int) -> None:
        super().__init__()
        self.hidden = nn.Conv2d(channels, width, 3, padding=1)
        self.output = nn.Conv2d(width, 5 * anchors, 1)
        nn.init.normal_(self.output.weight, std=0.001)
        nn.init.zeros_(self.output.bias)
        self.anchors = anchors

    def forward(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Each anchor's objectness and four offsets, by row, column and shape."""
        output = self.output(self.hidden(grid).relu())[0].float().permute(1, 2, 0)
        return output[..., : self.anchors].flatten(), output[..., self.anchors :].reshape(-1, 4)


class Localisation(nn.Module):
    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        self.architecture = architecture
        shapes = [
            (size / ratio**0.5, size * ratio**0.5) for ratio in ASPECT_RATIOS for size in architecture.anchor_sizes
        ]
        halves = (torch.tensor(shapes) / 2).round()
        self.shapes = nn.Buffer(torch.cat([-halves, halves], 1), persistent=False)
        self.proposer = nn.ModuleDict({"head": ProposalHead(channels, architecture.proposal_width, len(shapes))})

    def forward(self, grid: Tensor, true_boxes: Tensor | None = None) -> tuple[Tensor, dict[str, Tensor]]:
        """Proposed boxes, and in training the first stage's two losses."""
        objectness, offsets = self.proposer["head"](grid)
        across, down = (torch.arange(0, side, STRIDE, device=grid.device) for side in size_of(grid))
        centres = torch.stack(torch.meshgrid(across, down, indexing="xy") * 2, -1)
        anchors = (centres[:, :, None] + self.shapes).view(-1, 4)
        count = self.architecture.proposals
        scores, best = objectness.detach().topk(min(len(anchors), CANDIDATES_PER_PROPOSAL * count))
        boxes = clip(decode(offsets.detach()[best], anchors[best]), size_of(grid))
        proposals = boxes[suppress(boxes, scores.sigmoid(), POSITIVE_OVERLAP)[:count]]
        return proposals, {} if true_boxes is None else self._losses(objectness, offsets, anchors, true_boxes)

    def _losses(self, objectness: Tensor, offsets: Tensor, anchors: Tensor, true_boxes: Tensor) -> dict[str, Tensor]:
        overlaps = ious(true_boxes, anchors)
        best, matches = overlaps.max(0)
        is_positive = (best >= POSITIVE_OVERLAP) | (overlaps == overlaps.amax(1, keepdim=True)).any(0)
        positives, negatives = self._draw(is_positive, (best < NEGATIVE_OVERLAP) & ~is_positive)
        drawn, wanted = torch.cat([positives, negatives]), encode(true_boxes[matches[positives]], anchors[positives])
        is_object = is_positive[drawn].float()
        return {
            "proposal_objectness": functional.binary_cross_entropy_with_logits(objectness[drawn], is_object),
            "proposal_box": functional.smooth_l1_loss(offsets[positives], wanted, reduction="sum", beta=1 / 9)
            / len(drawn),
        }

    def sample(self, proposals: Tensor, true_boxes: Tensor) -> SampledBoxes:
        """True boxes join the proposals, so that there are positives from the first step."""
        boxes = torch.cat([proposals, true_boxes])
        overlaps = ious(true_boxes, boxes)
        # Several captions may share a box, and each must get its turn.
        best, matches = (overlaps + TIE_BREAK * torch.rand_like(overlaps)).max(0)
        sizes = self.architecture
        positives, negatives = self._draw(best >= sizes.positive_overlap, best < sizes.negative_overlap)
        return SampledBoxes(boxes[positives], boxes[negatives], matches[positives])

    def _draw(self, is_positive: Tensor, is_negative: Tensor) -> tuple[Tensor, Tensor]:
        """At most half are positive."""
        order, samples = torch.randperm(len(is_positive), device=is_positive.device), self.architecture.samples
        positives = order[is_positive[order]][: samples // 2]
        return positives, order[is_negative[order]][: samples - len(positives)]

    def pool(self, grid: Tensor, boxes: Tensor) -> Tensor:
        return pool(grid, boxes, size_of(grid), self.architecture.grid, samples=2)
