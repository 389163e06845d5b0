"""The examples of each step. They follow from the step's number, so a resumed run goes on where it stopped."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset

from phototrace.captioning.densecap.backbone import fit_picture
from phototrace.captioning.densecap.boxes import rescale
from phototrace.captioning.densecap.network import TrainingImage
from phototrace.captioning.densecap.vocabulary import Vocabulary
from phototrace.captioning.genome.captions import MAX_WORDS
from phototrace.images import ImageFile, load_photo
from phototrace_training.densecap.config import DenseCapConfig
from phototrace_training.densecap.index import IndexedImage, RegionIndex

ZOOMS = (0.8, 1.15)
HANDED_WORDS = frozenset(("left", "right"))


@dataclass
class RegionBatches(Dataset):
    indexes: Sequence[RegionIndex]
    """They take turns, whatever their sizes. Only the first one's regions are repeated."""
    config: DenseCapConfig
    vocabulary: Vocabulary
    side: int
    rank: int = 0
    workers: int = 1

    def __getitem__(self, step: int) -> list[TrainingImage]:
        first = (step * self.workers + self.rank) * self.config.batch
        return [self._example(turn) for turn in range(first, first + self.config.batch)]

    def _example(self, turn: int) -> TrainingImage:
        own_turn, which = divmod(turn, len(self.indexes))
        index = self.indexes[which]
        epoch, place = divmod(own_turn, len(index))
        path, regions = index.image(_order(self.config.seed, epoch, len(index))[place])
        image = IndexedImage(path, regions if which else regions * self.config.repeat)
        if not self.config.augment:
            return self._load(image, self.side)
        chance = np.random.default_rng([self.config.seed, turn])
        example = self._load(image, round(self.side * chance.uniform(*ZOOMS)))
        handed = any(HANDED_WORDS.intersection(region.caption.split()) for region in regions)
        return mirrored(example) if chance.random() < 0.5 and not handed else example

    def _load(self, image: IndexedImage, side: int) -> TrainingImage:
        photo = load_photo(ImageFile(str(image.path), image.path), side)
        picture = fit_picture(photo.pixels, side)
        boxes = torch.tensor([region.corners for region in image.regions], dtype=torch.float32)
        captions = torch.tensor([self.vocabulary.encode(one.caption.split(), MAX_WORDS) for one in image.regions])
        return TrainingImage(
            picture, rescale(boxes, (photo.width, photo.height), (picture.shape[1], picture.shape[0])), captions
        )


def mirrored(example: TrainingImage) -> TrainingImage:
    boxes = example.boxes.clone()
    boxes[:, [0, 2]] = example.picture.shape[1] - boxes[:, [2, 0]]
    return TrainingImage(example.picture.flip(1), boxes, example.captions)


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> NDArray:
    return np.random.default_rng([seed, epoch]).permutation(count)
