"""How far language models doubt captions that came as text. They know combinations that no rule speaks of.

A captioner's own captions are not doubted: a small one garbles so many that its worst would outweigh what it sees.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from phototrace.commonsense.results import Described

LANGUAGE_MODEL = "google/flan-t5-base"
ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-small"
LANGUAGE_MODELS = f"{LANGUAGE_MODEL} + {ENTAILMENT_MODEL} (recipe 1)"
"""Stored readings are keyed on it, so raise the recipe whenever `language_models` would answer otherwise."""
LETTERS_READ = 400
USUAL, SPREAD = (0.5, -4.35), (0.55, 1.0)
"""Of the two readers' log odds, over people's captions of COCO photos."""
USUAL_CAPTIONS = 5

Read = Callable[[Sequence[str]], NDArray]


def read_captions(captions: Sequence[str]) -> NDArray:
    from phototrace.commonsense.language_models import log_odds  # Imports torch, which stored readings do not need.

    return log_odds(captions, LANGUAGE_MODEL, ENTAILMENT_MODEL)


def with_doubts(images: Sequence[Described], read: Read) -> list[Described]:
    regions = (region for image in images if image.captioner is None for region in image.regions)
    if not (texts := sorted({one.caption[:LETTERS_READ] for one in regions if one.doubt is None})):
        return list(images)
    standardised = (read(texts).astype(float) - USUAL) / SPREAD
    doubts = dict(zip(texts, (standardised.sum(axis=1) / np.sqrt(len(USUAL))).round(3).tolist(), strict=True))

    def doubted(image: Described) -> Described:
        own = [
            one.model_copy(update={"doubt": doubts.get(one.caption[:LETTERS_READ], one.doubt)}) for one in image.regions
        ]
        return image.model_copy(update={"regions": own})

    return [image if image.captioner else doubted(image) for image in images]


def joint_doubt(doubts: Sequence[float]) -> float:
    """Their mean, which counts for less where there are few."""
    return float(np.mean(doubts) * min(1, len(doubts) / USUAL_CAPTIONS) ** 0.5) if doubts else 0
