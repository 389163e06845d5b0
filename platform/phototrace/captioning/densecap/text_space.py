"""The text side of SigLIP's space: names for things, and phrases for where a thing is and what it does.

A language model that has only ever read text vectors cannot read an image's, which lie elsewhere in the space. So it
is given a weighted mean of the nearest phrases, as in DeCap (Li et al., 2023). The phrases have no subject: with
whole captions, a penguin in a desert would be pulled towards the penguins on ice that captions speak of.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from phototrace.captioning.siglip import WIDTH

SHARPNESS = 5.0
WRITING_SHARPNESS = 8.0
"""The sharpest that it has learnt from. A blend of phrases can come out as one that is none of them."""
USUAL_BONUS = 1.0
"""A usual phrase wins unless an odd one is nearer by so many standard deviations."""
WIDELY_SAID = 40
SUBJECT_REMOVED = 0.5
TEMPERATURE = 4
"""Surroundings suggest many things at once, where a crop shows one."""
MISFIT_SLOPE, MISFIT_OFFSET = 2.2, 0.4
"""From surprise to log odds: fitted to tell a thing's own surroundings from those of another training photo."""


class Name(NamedTuple):
    text: str
    opening: str
    """A caption's first words, as "an owl"."""
    group: int
    """Names in one group are so alike, as leopard and jaguar are, that doubt between them does not matter."""


class TextSpace(nn.Module):
    def __init__(self, names: list[Name], phrases: int) -> None:
        super().__init__()
        self.names = names
        self.things = nn.Buffer(torch.zeros(len(names), WIDTH))
        """Times SigLIP's logit scale."""
        self.phrases = nn.Buffer(torch.zeros(phrases, WIDTH))
        """Less their mean, and of unit length."""
        self.objects = nn.Buffer(torch.zeros(phrases, dtype=torch.int16))
        """The number of the name that each phrase ends in, or -1."""
        self.places = nn.Buffer(torch.zeros(phrases, dtype=torch.bool))
        """Which phrases say where a thing is, and were learnt with every name."""
        self.usual = nn.Buffer(torch.zeros(len(names), phrases, dtype=torch.bool))
        """Which phrases are usually said of each name."""
        self.usual_image = nn.Buffer(torch.zeros(WIDTH))
        self.strange = nn.Buffer(torch.zeros(WIDTH))
        """From words for an ordinary picture to words for a strange one, times the logit scale."""

    def project(self, centred: Tensor, sharpness: Tensor | float = SHARPNESS, prior: Tensor | float = 0) -> Tensor:
        """Takes [n, WIDTH], less the mean of their own kind. Similarities are standardised, so either kind will do."""
        scores = functional.layer_norm((centred @ self.phrases.T).float(), self.phrases.shape[:1]) * sharpness
        return functional.normalize((scores + prior).softmax(1) @ self.phrases) * WIDTH**0.5

    def name(self, vector: Tensor) -> tuple[Name, float]:
        """The likeliest name, and its group's chance."""
        chances = (self.things @ vector).softmax(0).cpu()
        best = self.names[int(chances.argmax())]
        return best, min(1, float(chances[[one.group == best.group for one in self.names]].sum()))

    def misfit(self, vector: Tensor, surroundings: Tensor) -> float:
        """The log odds that a thing belongs in another photo, over all the names that it may have."""
        suggested = (self.things @ (surroundings - self.usual_image) / TEMPERATURE).log_softmax(0)
        surprise = -float((self.things @ vector).softmax(0) @ suggested) - math.log(len(self.names))
        return MISFIT_SLOPE * surprise + MISFIT_OFFSET

    def strangeness(self, whole: Tensor) -> float:
        """The log odds that the picture is called strange rather than ordinary, above those of the usual photo."""
        return float((whole - self.usual_image) @ self.strange)

    def about(self, name: Name, whole: Tensor, among: Tensor) -> Tensor:
        """What the picture says beyond the name. With the name left in, every penguin would be on ice."""
        subject, centred = self.things[self.names.index(name)] - self.things.mean(0), whole - self.usual_image
        profile = self.phrases @ subject
        share = (self.phrases @ centred) @ profile / (profile @ profile)
        rest = centred - SUBJECT_REMOVED * share.clamp(min=0) * subject
        bonus = WRITING_SHARPNESS * USUAL_BONUS * self.usual[self.names.index(name)]
        prior = bonus.masked_fill(~among | self._ending_in([name]), -torch.inf)
        return self.project(rest[None], WRITING_SHARPNESS, prior)

    def settings_of(self, name: Name) -> Tensor:
        """The places, and what is usually said of this and of many other things. Rarer phrases would invent objects."""
        return self.places | (self.usual[self.names.index(name)] & (self.usual.sum(0) >= WIDELY_SAID))

    def phrases_about(self, present: Sequence[Name]) -> Tensor:
        """Those that name nothing but a place or what is present."""
        return self.places | self._ending_in(present)

    def _ending_in(self, names: Sequence[Name]) -> Tensor:
        numbers = [self.names.index(name) for name in names]
        return torch.isin(self.objects, self.objects.new_tensor(numbers))
