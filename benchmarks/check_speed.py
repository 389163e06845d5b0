"""Seconds a photo for the default captioner, and for stock transformers with the same models on five crops.

python benchmarks/check_speed.py PHOTOS [--photos 8] [--stock-photos 2]

The stock run has image splitting off, which favours it, and stops at the end of a sentence as phototrace does.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForImageTextToText, AutoModelForObjectDetection, AutoProcessor

from phototrace.captioning.captioner import DEFAULT_CAPTIONER, DEFAULT_DETECTOR, open_captioner
from phototrace.captioning.questions import ABOUT_THE_SCENE
from phototrace.images import Photo, find_images, load_photos


def stock_captioner() -> Callable[[Photo], list[str]]:
    resizer = AutoImageProcessor.from_pretrained(DEFAULT_DETECTOR)
    detector = AutoModelForObjectDetection.from_pretrained(DEFAULT_DETECTOR)
    processor = AutoProcessor.from_pretrained(DEFAULT_CAPTIONER, do_image_splitting=False)
    writer = AutoModelForImageTextToText.from_pretrained(DEFAULT_CAPTIONER, dtype=torch.float32)
    prompt, max_tokens = ABOUT_THE_SCENE[0].prompt, ABOUT_THE_SCENE[0].max_tokens
    message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
    chat = processor.apply_chat_template([message], add_generation_prompt=True)
    stops = processor.tokenizer.convert_tokens_to_ids([".", "<end_of_utterance>"])

    def describe(crop: Image.Image) -> str:
        inputs = processor(text=chat, images=[crop], return_tensors="pt")
        tokens = writer.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, eos_token_id=stops)
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :])

    @torch.inference_mode()
    def caption(photo: Photo) -> list[str]:
        image = Image.fromarray(photo.pixels)
        outputs = detector(**resizer(images=image, return_tensors="pt"))
        [found] = resizer.post_process_object_detection(outputs, 0, [image.size[::-1]])
        boxes = found["boxes"][found["scores"].argsort(descending=True)[:4]].tolist()
        return [describe(crop) for crop in (image, *map(image.crop, boxes))]

    return caption


def seconds_a_photo(work: Callable[[], list], name: str) -> float:
    start = time.perf_counter()
    captions = work()
    seconds = (time.perf_counter() - start) / len(captions)
    print(f"{name}: {seconds:.2f} s a photo, {sum(map(len, captions)) / len(captions):.1f} captions", flush=True)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photos", type=int, default=8)
    parser.add_argument("--stock-photos", type=int, default=2)
    arguments = parser.parse_args()
    ours = open_captioner()
    photos, _ = load_photos(find_images(arguments.folder)[: arguments.photos], ours.max_side)
    ours.caption(photos[-1:])
    alone = seconds_a_photo(lambda: ours.caption(photos[:1]), "phototrace, one photo")
    together = seconds_a_photo(lambda: ours.caption(photos), f"phototrace, {len(photos)} photos")
    stock = stock_captioner()
    theirs = seconds_a_photo(lambda: [stock(photo) for photo in photos[: arguments.stock_photos]], "stock")
    print(f"share of the stock time: {alone / theirs:.2f} alone, {together / theirs:.2f} in a batch")
