"""Captions without images, whose text vectors are blurred until they are as vague as an image's."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from phototrace.captioning.densecap.network import DenseCap, TrainingText

TEXT_FILE = "text.safetensors"
SHARPNESSES = (3, 8)
NOISE_LIKE_PHRASES, WHITE_NOISE = 1.0, 1.5
"""The greatest length of each, beside a caption's vector of length 1."""
SUBJECT_LENGTHS = (-0.3, 1.2)
"""A caption's vector is its phrase's plus some of its subject's: none, as in a picture with the subject hidden."""


class TextBatches:
    def __init__(self, start: Path, network: DenseCap) -> None:
        assert network.text
        self.space, self.tensors = network.text, safetensors.torch.load_file(start / TEXT_FILE, str(network.device))
        self.subjects = functional.normalize(self.space.things - self.space.things.mean(0))

    def draw(self, count: int) -> TrainingText:
        rows = torch.multinomial(self.tensors["weights"], count, replacement=True)
        phrases = self.space.phrases

        def uniform(low: float, high: float) -> Tensor:
            return torch.empty(count, 1, device=rows.device).uniform_(low, high)

        subjects = self.subjects[self.tensors["things"][rows]] * uniform(*SUBJECT_LENGTHS).clamp(min=0)
        vectors = functional.normalize(phrases[self.tensors["phrases"][rows]] + subjects)
        like_phrases = torch.randn(count, len(phrases), device=rows.device) @ phrases
        vectors += uniform(0, NOISE_LIKE_PHRASES) * functional.normalize(like_phrases)
        vectors += uniform(0, WHITE_NOISE) * functional.normalize(torch.randn_like(vectors))
        return TrainingText(self.space.project(vectors, uniform(*SHARPNESSES)), self.tensors["captions"][rows])
