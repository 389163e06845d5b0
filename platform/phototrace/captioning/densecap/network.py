"""The whole network: its five losses, and its captions for a picture."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.backbone import ConvBackbone, Features, Tensors
from phototrace.captioning.densecap.boxes import clip, suppress
from phototrace.captioning.densecap.language import Language
from phototrace.captioning.densecap.localisation import Localisation, size_of
from phototrace.captioning.densecap.recognition import Recognition
from phototrace.captioning.densecap.siglip_backbone import SiglipBackbone
from phototrace.captioning.densecap.text_space import Name, TextSpace
from phototrace.captioning.densecap.vocabulary import END, Vocabulary
from phototrace.captioning.genome.captions import MAX_WORDS
from phototrace.captioning.siglip import WIDTH

BARE_NAME_WORDS = 3
SHARE_OF_REGIONS = 0.1
"""Of the caption loss, where there is text too. A few photos' captions would soon be learnt by heart."""
MIN_CONFIDENCE = 0.05
"""Regions below this are left out, except that a picture keeps its best one."""


class TrainingImage(NamedTuple):
    picture: Tensor
    """From `fit_picture`."""
    boxes: Tensor
    """[regions, 4], corners in the picture."""
    captions: Tensor
    """[regions, MAX_WORDS]"""


class TrainingText(NamedTuple):
    codes: Tensor
    """[captions, WIDTH], from `TextSpace.project`."""
    captions: Tensor


class DenseCap(nn.Module):
    def __init__(
        self,
        architecture: Architecture,
        vocabulary: Vocabulary,
        pretrained: Tensors | None = None,
        names: Sequence[Name] = (),
    ) -> None:
        super().__init__()
        self.architecture, self.vocabulary = architecture, vocabulary
        self.text = TextSpace(list(names), architecture.phrases) if architecture.phrases else None
        self.backbone = SiglipBackbone(architecture) if self.text else ConvBackbone(architecture, pretrained)
        self.localisation = Localisation(architecture, self.backbone.channels)
        self.recognition = Recognition(architecture, self.backbone.channels)
        gist_width = 0 if self.text or not architecture.reads_backbone else self.backbone.deepest_channels
        code_width = WIDTH if self.text else architecture.recognition_width + gist_width
        self.language = Language(architecture, len(vocabulary), code_width)

    @property
    def device(self) -> torch.device:
        return self.localisation.shapes.device

    def forward(
        self, images: Sequence[TrainingImage], backbone_learns: bool = False, text: TrainingText | None = None
    ) -> dict[str, Tensor]:
        """Objectness and box losses at both stages, and the caption loss."""
        early, parts = zip(*(self._localise(image, backbone_learns) for image in images), strict=True)
        positives, negatives, gists, boxes, true_boxes, captions = map(torch.cat, zip(*parts, strict=True))
        positives, negatives = self.recognition(torch.cat([positives, negatives])).tensor_split([len(positives)])
        return {
            **{name: torch.stack([one[name] for one in early]).mean() for name in early[0]},
            **self.recognition.losses(positives, negatives, boxes, true_boxes),
            "caption": self._caption_loss(self._codes(positives, gists), captions, text),
        }

    def _localise(self, image: TrainingImage, backbone_learns: bool) -> tuple[dict[str, Tensor], tuple[Tensor, ...]]:
        picture, true_boxes, captions = (tensor.to(self.device) for tensor in image)
        features = self.backbone(picture, backbone_learns)
        proposals, losses = self.localisation(features.grid, true_boxes)
        positives, negatives, matches = self.localisation.sample(proposals, true_boxes)
        pooled = self.localisation.pool(features.grid, torch.cat([positives, negatives])).tensor_split([len(positives)])
        gists = self.backbone.gist(features, positives)
        return losses, (*pooled, gists, positives, true_boxes[matches], captions[matches])

    def _codes(self, recognised: Tensor, gists: Tensor) -> Tensor:
        """What the language model reads."""
        if self.text:
            return self.text.project(gists - self.text.usual_image)
        return torch.cat([recognised, gists], 1) if self.architecture.reads_backbone else recognised

    def _caption_loss(self, codes: Tensor, captions: Tensor, text: TrainingText | None) -> Tensor:
        # A bare name would teach a model that is given the name to stop after it.
        told = captions[:, BARE_NAME_WORDS if self.text else 0] != END
        loss = self.language.loss(codes[told], captions[told]) if told.any() else codes.new_zeros(())
        return self.language.loss(*text).lerp(loss.float(), SHARE_OF_REGIONS) if text else loss

    def find(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes as corners in the picture, their confidences and their recognition codes, most confident first."""
        proposals, _ = self.localisation(features.grid)
        codes = self.recognition(self.localisation.pool(features.grid, proposals))
        boxes, confidences = self.recognition.refine(codes, proposals)
        boxes = clip(boxes, size_of(features.grid))
        kept = suppress(boxes, confidences, self.architecture.final_overlap)
        kept = kept[: max(1, int((confidences[kept] >= MIN_CONFIDENCE).sum()))]
        return boxes[kept], confidences[kept], codes[kept]

    @torch.inference_mode()
    def describe(self, picture: Tensor) -> tuple[Tensor, Tensor, list[str]]:
        features = self.backbone(picture.to(self.device))
        boxes, confidences, codes = self.find(features)
        return boxes, confidences, self.write(self._codes(codes, self.backbone.gist(features, boxes)))

    def write(self, codes: Tensor, openings: Sequence[str] = ()) -> list[str]:
        forced = [self.vocabulary.encode(opening.split(), 0) for opening in openings]
        return [self.vocabulary.decode(words) for words in self.language.write(codes, MAX_WORDS, forced).tolist()]

    def learn_words(self, vocabulary: Vocabulary) -> None:
        """`vocabulary` must have grown from the network's own."""
        self.vocabulary = vocabulary
        self.language.grow(len(vocabulary))
