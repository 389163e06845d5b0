"""Vision-language models as caption writers: a picture and a question in, one sentence out."""

import math
import re
from collections.abc import Sequence
from typing import Any

import cv2
import torch
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor, Cache

from phototrace.captioning.questions import Question
from phototrace.images import Pixels
from phototrace.models.hub import loading, model_folder
from phototrace.models.int8 import quicken

SENTENCE_END = re.compile(r"[.!?\n]")

Answer = list[tuple[int, float]]
"""Tokens, each with its log probability."""


class CaptionWriter:
    """Works with any chat model that transformers can run."""

    def __init__(self, model: Any, processor: Any) -> None:
        self.model, self.processor, self.tokenizer = model, processor, processor.tokenizer

    def write(self, pixels: Pixels, questions: Sequence[Question]) -> list[tuple[str, float]]:
        """Each answer's first sentence, without the opening, and the geometric mean of its tokens' probabilities."""
        with torch.inference_mode():
            answers = self._answer(pixels, questions)
        texts = [self.tokenizer.decode([token for token, _ in one], skip_special_tokens=True) for one in answers]
        sureness = [math.exp(sum(chance for _, chance in one) / len(one)) for one in answers]
        return [(SENTENCE_END.split(text)[0].rstrip(), sure) for text, sure in zip(texts, sureness, strict=True)]

    def _answer(self, pixels: Pixels, questions: Sequence[Question]) -> list[Answer]:
        texts = [self._chat(one) for one in questions]
        images = [[pixels]] * len(questions)
        inputs = self.processor(text=texts, images=images, padding=True, padding_side="left", return_tensors="pt")
        limits = [one.max_tokens for one in questions]
        options = {"do_sample": False, "output_scores": True, "return_dict_in_generate": True}
        out = self.model.generate(
            **inputs.to(self.model.device, self.model.dtype), max_new_tokens=max(limits), **options
        )
        chances, tokens = torch.stack(out.scores, dim=1).log_softmax(-1).max(-1)
        answers: list[Answer] = [[] for _ in questions]
        for row, (answer, limit) in enumerate(zip(answers, limits, strict=True)):
            for step in zip(tokens[row].tolist(), chances[row].tolist(), strict=True):
                if not answer or self._unfinished(answer, limit):
                    answer.append(step)
        return answers

    def _chat(self, question: Question) -> str:
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question.prompt}]}
        chat = self.processor.apply_chat_template([message], add_generation_prompt=True)
        return chat + ("" if chat[-1].isspace() else " ") + question.opening

    def _unfinished(self, answer: Answer, limit: int) -> bool:
        last = self.tokenizer.decode([answer[-1][0]], skip_special_tokens=True)
        return len(answer) < limit and bool(last) and not SENTENCE_END.search(last)


class SmolWriter(CaptionWriter):
    """For SmolVLM and Idefics3. A picture is encoded and read once, however many questions are asked about it."""

    def _answer(self, pixels: Pixels, questions: Sequence[Question]) -> list[Answer]:
        cache = self._look(self._encode(pixels))
        cache.batch_select_indices(self._tensor([0] * len(questions)))
        marks = self.processor
        prompts = [marks.fake_image_token + self._chat(one).split(marks.image_token)[1] for one in questions]
        asked = self.tokenizer(prompts, padding=True, padding_side="left", add_special_tokens=False)
        mask = self._tensor([[1] * cache.get_seq_length() + row for row in asked["attention_mask"]])
        limits = [one.max_tokens for one in questions]
        return self._continue(self._tensor(asked["input_ids"]), mask, cache, limits)

    def _encode(self, pixels: Pixels) -> Tensor:
        """[1, patches, channels]"""
        side = self.model.config.vision_config.image_size
        resampling = cv2.INTER_AREA if min(pixels.shape[:2]) > side else cv2.INTER_CUBIC
        square = cv2.resize(pixels, (side, side), interpolation=resampling)
        values = torch.from_numpy(square).permute(2, 0, 1)[None] / 127.5 - 1
        return self.model.model.vision_model(values.to(self.model.device, self.model.dtype))[0]

    def _look(self, views: Tensor) -> Cache:
        """Reads the chat up to the end of the picture, which all the questions about it share."""
        inner, marks = self.model.model, self.processor
        start = self._chat(Question("", "", 0)).split(marks.image_token)[0]
        tokens = self.tokenizer.encode(
            start + marks.fake_image_token + marks.global_image_tag, add_special_tokens=False
        )
        words = inner.text_model.embed_tokens(self._tensor([tokens]))
        return inner.text_model(inputs_embeds=torch.cat([words, inner.connector(views)], dim=1), use_cache=True).cache

    def _continue(self, tokens: Tensor, mask: Tensor, cache: Cache, limits: list[int]) -> list[Answer]:
        """Greedy decoding, in which an answer leaves the batch at the end of its first sentence."""
        answers: list[Answer] = [[] for _ in limits]
        rows = list(range(len(limits)))
        while rows:
            positions = mask.cumsum(1)[:, -tokens.shape[1] :] - 1
            states = self.model.model.text_model(tokens, attention_mask=mask, position_ids=positions, cache=cache)[0]
            chances, chosen = self.model.lm_head(states[:, -1]).log_softmax(-1).max(-1)
            for row, token, chance in zip(rows, chosen.tolist(), chances.tolist(), strict=True):
                answers[row].append((token, chance))
            going = [n for n, row in enumerate(rows) if self._unfinished(answers[row], limits[row])]
            if len(going) < len(rows):
                cache.batch_select_indices(self._tensor(going))
            rows, tokens = [rows[n] for n in going], chosen[going, None]
            mask = torch.nn.functional.pad(mask[going], (0, 1), value=1)
        return answers

    def _tensor(self, values: list[Any]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.model.device)


def load_writer(name: str, device: torch.device) -> CaptionWriter:
    with loading(name):
        folder = model_folder(name)
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        dtype = torch.float32 if device.type == "cpu" else "auto"
        options = {"trust_remote_code": False, "use_safetensors": True, "dtype": dtype}
        model = AutoModelForImageTextToText.from_pretrained(folder, **options).to(device).eval()
    if model.config.model_type not in ("idefics3", "smolvlm"):
        return CaptionWriter(model, processor)
    quicken(model, device)
    return SmolWriter(model, processor)
