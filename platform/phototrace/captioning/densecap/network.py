"""The whole network: its five losses, and its captions for a picture."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image, nms, remove_small_boxes

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.backbone import Backbone, Features, Tensors
from phototrace.captioning.densecap.language import Language
from phototrace.captioning.densecap.localisation import Localisation
from phototrace.captioning.densecap.recognition import Recognition
from phototrace.captioning.densecap.vocabulary import Vocabulary
from phototrace.captioning.genome.captions import MAX_WORDS

MIN_CONFIDENCE = 0.05
"""Regions below this are left out, except that a picture keeps its best one."""


class TrainingImage(NamedTuple):
    picture: Tensor
    """From `fit_picture`."""
    boxes: Tensor
    """[regions, 4], corners in the picture."""
    captions: Tensor
    """[regions, MAX_WORDS]"""


class DenseCap(nn.Module):
    def __init__(self, architecture: Architecture, vocabulary: Vocabulary, pretrained: Tensors | None = None) -> None:
        super().__init__()
        self.architecture, self.vocabulary = architecture, vocabulary
        self.backbone = Backbone(architecture, pretrained)
        self.localisation = Localisation(architecture, self.backbone.channels)
        self.recognition = Recognition(architecture, self.backbone.channels)
        gist_width = self.backbone.deepest_channels if architecture.reads_backbone else 0
        self.language = Language(architecture, len(vocabulary), architecture.recognition_width + gist_width)

    def forward(self, examples: Sequence[TrainingImage], backbone_learns: bool = False) -> dict[str, Tensor]:
        """Objectness and box losses at both stages, and the caption loss."""
        early, parts = zip(*(self._localise(example, backbone_learns) for example in examples), strict=True)
        positives, negatives, gists, boxes, true_boxes, captions = map(torch.cat, zip(*parts, strict=True))
        positives, negatives = self.recognition(torch.cat([positives, negatives])).tensor_split([len(positives)])
        return {
            **{name: torch.stack([one[name] for one in early]).mean() for name in early[0]},
            **self.recognition.losses(positives, negatives, boxes, true_boxes),
            "caption": self.language.loss(torch.cat([positives, gists], 1), captions),
        }

    def _localise(self, example: TrainingImage, backbone_learns: bool) -> tuple[dict[str, Tensor], tuple[Tensor, ...]]:
        picture, true_boxes, captions = (tensor.to(self.backbone.mean.device) for tensor in example)
        features = self.backbone(picture, backbone_learns)
        proposals, losses = self.localisation(features.grid, true_boxes)
        positives, negatives, matches = self.localisation.sample(proposals, true_boxes)
        pooled = self.localisation.pool(features.grid, torch.cat([positives, negatives])).tensor_split([len(positives)])
        return losses, (*pooled, self._gists(features, positives), positives, true_boxes[matches], captions[matches])

    def _gists(self, features: Features, boxes: Tensor) -> Tensor:
        return features.gist(boxes) if self.architecture.reads_backbone else boxes.new_empty(len(boxes), 0)

    @torch.inference_mode()
    def describe(self, picture: Tensor) -> tuple[Tensor, Tensor, list[str]]:
        """Boxes as corners in the picture, confidences and captions, most confident first."""
        features = self.backbone(picture.to(self.backbone.mean.device))
        proposals, _ = self.localisation(features.grid)
        codes = self.recognition(self.localisation.pool(features.grid, proposals))
        boxes, confidences = self.recognition.refine(codes, proposals)
        boxes = clip_boxes_to_image(boxes, picture.shape[:2])
        kept = remove_small_boxes(boxes, min_size=1)
        kept = kept[nms(boxes[kept], confidences[kept], self.architecture.final_overlap)]
        kept = kept[: max(1, int((confidences[kept] >= MIN_CONFIDENCE).sum()))]
        captions = self.language.write(torch.cat([codes[kept], self._gists(features, boxes[kept])], 1), MAX_WORDS)
        return boxes[kept], confidences[kept], [self.vocabulary.decode(words) for words in captions.tolist()]

    def learn_words(self, vocabulary: Vocabulary) -> None:
        """`vocabulary` must have grown from the network's own."""
        self.vocabulary = vocabulary
        self.language.grow(len(vocabulary))
