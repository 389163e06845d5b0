"""Two small language models that read a caption, for combinations that no rule speaks of."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSeq2SeqLM, AutoModelForSequenceClassification, AutoTokenizer

from phototrace.models.hub import loading, model_folder, prepare_device
from phototrace.models.int8 import quicken

QUESTION = "{}\nIs this likely to be true?"
HYPOTHESIS = "This is strange."
BATCH = 32

_busy = threading.Lock()


def log_odds(captions: Sequence[str], language_model: str, entailment_model: str) -> NDArray[np.float16]:
    """[captions, 2]: the log odds that each is untrue, and that it says something strange."""
    order = np.argsort([len(caption) for caption in captions])
    odds = np.zeros((len(captions), 2), np.float16)
    for column, (reader, name) in enumerate(((_untrue, language_model), (_strange, entailment_model))):
        for at in range(0, len(order), BATCH):
            batch = order[at : at + BATCH].tolist()
            with _busy:
                odds[batch, column] = reader([captions[n] for n in batch], name).float().cpu()
    return odds


@torch.inference_mode()
def _untrue(captions: list[str], name: str) -> torch.Tensor:
    tokenizer, model = _language_model(name)
    asked = tokenizer([QUESTION.format(one) for one in captions], padding=True, return_tensors="pt").to(model.device)
    start = torch.full_like(asked.input_ids[:, :1], model.config.decoder_start_token_id)
    logits = model(**asked, decoder_input_ids=start, use_cache=False).logits[:, 0].float()
    no, yes = (tokenizer.encode(word)[0] for word in ("no", "yes"))
    return logits[:, no] - logits[:, yes]


@torch.inference_mode()
def _strange(captions: list[str], name: str) -> torch.Tensor:
    tokenizer, model = _entailment_model(name)
    asked = tokenizer(captions, [HYPOTHESIS] * len(captions), padding=True, return_tensors="pt").to(model.device)
    return model(**asked).logits.softmax(-1)[:, model.config.label2id["entailment"]].logit()


@cache
def _language_model(name: str) -> tuple[Any, Any]:
    """Not in eight bits: a few of T5's activations are huge, and the rest would be lost beside them."""
    device = prepare_device()
    halved = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return _load(name, AutoModelForSeq2SeqLM, device, torch.bfloat16 if halved else torch.float32)


@cache
def _entailment_model(name: str) -> tuple[Any, Any]:
    device = prepare_device()
    tokenizer, model = _load(name, AutoModelForSequenceClassification, device, torch.float32)
    quicken(model, device)
    return tokenizer, model


def _load(name: str, kind: Any, device: torch.device, dtype: torch.dtype) -> tuple[Any, Any]:
    with loading(name):
        folder = model_folder(name)
        model = kind.from_pretrained(folder, use_safetensors=True, dtype=dtype)
        return AutoTokenizer.from_pretrained(folder), model.to(device).eval()
