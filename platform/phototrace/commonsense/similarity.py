"""How alike two words are, by a small sentence encoder. It runs on ONNX Runtime, so judging needs no torch."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phototrace.models.hub import loading, model_folder

DEFAULT_WORD_MODEL = "Xenova/all-MiniLM-L6-v2"
NETWORK = "onnx/model.onnx"
BATCH = 256


def word_model() -> str:
    return os.environ.get("PHOTOTRACE_WORD_MODEL") or DEFAULT_WORD_MODEL


def embed_words(words: Sequence[str]) -> NDArray[np.float16]:
    """Unit vectors, [words, 384], at the precision in which they are stored."""
    tokenizer, session = _load(word_model())
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(list(words))]
    vectors: dict[int, NDArray] = {}
    for length in {len(ids) for ids in tokens}:
        alike = [n for n, ids in enumerate(tokens) if len(ids) == length]
        for batch in (alike[at : at + BATCH] for at in range(0, len(alike), BATCH)):
            ids = np.array([tokens[n] for n in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors.update(zip(batch, session.run(None, inputs)[0].mean(axis=1), strict=True))
    means = np.stack([vectors[n] for n in range(len(words))])
    return (means / np.linalg.norm(means, axis=1, keepdims=True)).astype(np.float16)


@cache
def _load(name: str) -> tuple[Any, Any]:
    from tokenizers import Tokenizer

    from phototrace.models.runtime import open_onnx

    with loading(name):
        folder = model_folder(name, NETWORK)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(16)
        return tokenizer, open_onnx((folder / NETWORK).read_bytes())
