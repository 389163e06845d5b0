"""The localisation layer: anchors, box regression, sampling and bilinear region pooling."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, Matcher
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import RegionProposalNetwork
from torchvision.ops import box_iou, roi_align

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.backbone import STRIDE

ASPECT_RATIOS = (0.5, 1.0, 2.0)
POSITIVE_SHARE = 0.5
CANDIDATES_PER_PROPOSAL = 8
TIE_BREAK = 1e-3


class Sample(NamedTuple):
    positives: Tensor
    negatives: Tensor
    matches: Tensor
    """For each positive box, the number of its true region."""


class ProposalHead(nn.Module):
    def __init__(self, channels: int, width: int, anchors: int) -> None:
        super().__init__()
        self.hidden = nn.Conv2d(channels, width, 3, padding=1)
        self.output = nn.Conv2d(width, 5 * anchors, 1)
        nn.init.normal_(self.output.weight, std=0.001)
        nn.init.zeros_(self.output.bias)  # type: ignore[arg-type]
        self.anchors = anchors

    def forward(self, grids: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Each anchor's objectness and four offsets, in full precision: boxes are decoded in the offsets' type."""
        output = self.output(self.hidden(grids[0]).relu()).float().contiguous()
        return [output[:, : self.anchors]], [output[:, self.anchors :]]


class Localisation(nn.Module):
    def __init__(self, architecture: Architecture, channels: int) -> None:
        super().__init__()
        anchors = AnchorGenerator((architecture.anchor_sizes,), (ASPECT_RATIOS,))
        head = ProposalHead(channels, architecture.proposal_width, anchors.num_anchors_per_location()[0])
        kept = dict.fromkeys(("training", "testing"), architecture.proposals)
        self.proposer = RegionProposalNetwork(
            anchors,
            head,
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=architecture.samples,
            positive_fraction=POSITIVE_SHARE,
            pre_nms_top_n={mode: CANDIDATES_PER_PROPOSAL * count for mode, count in kept.items()},
            post_nms_top_n=kept,
            nms_thresh=0.7,
        )
        self.match = Matcher(architecture.positive_overlap, architecture.negative_overlap)
        self.sampler = BalancedPositiveNegativeSampler(architecture.samples, POSITIVE_SHARE)
        self.grid = architecture.grid

    def forward(self, features: Tensor, true_boxes: Tensor | None = None) -> tuple[Tensor, dict[str, Tensor]]:
        """Proposed boxes [n, 4] as corners, and in training the first stage's two losses."""
        size = STRIDE * features.shape[2], STRIDE * features.shape[3]
        frame = ImageList(features.new_empty(1, 0, *size), [size])
        (boxes,), losses = self.proposer(frame, {"grid": features.float()}, [{"boxes": true_boxes}])
        names = {"loss_objectness": "proposal_objectness", "loss_rpn_box_reg": "proposal_box"}
        return boxes, {names[name]: loss for name, loss in losses.items()}

    def sample(self, proposals: Tensor, true_boxes: Tensor) -> Sample:
        """True boxes join the proposals, so that there are positives from the first step."""
        boxes = torch.cat([proposals, true_boxes])
        overlaps = box_iou(true_boxes, boxes)
        # Several captions may share a box, and each must get its turn.
        matches = self.match(overlaps + TIE_BREAK * torch.rand_like(overlaps))
        labels = torch.where(matches == Matcher.BETWEEN_THRESHOLDS, -1, (matches >= 0).long())
        (positive,), (negative,) = self.sampler([labels])
        return Sample(boxes[positive.bool()], boxes[negative.bool()], matches[positive.bool()])

    def pool(self, features: Tensor, boxes: Tensor) -> Tensor:
        """[boxes, channels * grid * grid]"""
        return roi_align(features.float(), [boxes], self.grid, 1 / STRIDE, sampling_ratio=2, aligned=True).flatten(1)
