"""What models make of words and captions, each computed once and then kept in memory and in the database."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from phototrace.commonsense import plausibility, similarity
from phototrace_app.database import transaction
from phototrace_db import word_vectors as stored

KEPT_IN_MEMORY = 50_000

_vectors: dict[tuple[str, str], NDArray] = {}


def word_vectors(words: Sequence[str]) -> NDArray:
    return _kept(similarity.word_model(), words, similarity.embed_words)


def caption_readings(captions: Sequence[str]) -> NDArray:
    return _kept(plausibility.LANGUAGE_MODELS, captions, plausibility.read_captions)


def _kept(model: str, texts: Sequence[str], compute: Callable[[Sequence[str]], NDArray]) -> NDArray:
    found = {text: vector for text in texts if (vector := _vectors.get((model, text))) is not None}
    if missing := sorted(set(texts) - found.keys()):
        with transaction() as session:
            found |= stored.load_vectors(session, model, missing)
        if new := [text for text in missing if text not in found]:
            found |= (fresh := dict(zip(new, compute(new), strict=True)))
            with transaction() as session:
                stored.store_vectors(session, model, fresh)
        if len(_vectors) > KEPT_IN_MEMORY:
            _vectors.clear()
        _vectors.update({(model, text): found[text] for text in missing})
    return np.stack([found[text] for text in texts])
