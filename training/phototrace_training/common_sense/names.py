"""Making what the namer knows: the names in objects.txt, and from genuine photos what surroundings usually are.

python -m phototrace_training.common_sense.names PHOTOS
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from numpy.typing import NDArray
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from transformers import PreTrainedTokenizerFast, SiglipModel

from phototrace.captioning.captioner import DEFAULT_DETECTOR, NAMER
from phototrace.captioning.detector import Detector
from phototrace.captioning.namer import NAMES_FILE, Namer, Names, can_misfit
from phototrace.captioning.pretrained import PretrainedCaptioner, main_objects
from phototrace.captioning.region_encoder import RegionEncoder
from phototrace.commonsense.patterns import names_of
from phototrace.commonsense.standardise import with_article
from phototrace.images import find_images, load_photo
from phototrace.models.hub import model_folder, prepare_device

BATCH = 32


def listed_names() -> list[str]:
    lines = NAMES_FILE.with_name("objects.txt").read_text(encoding="utf-8").splitlines()
    terms = [term for line in lines if not line.startswith("#") for term in line.split(", ")]
    return sorted({name for term in terms for name in names_of(term)} - {"animal"})


@torch.inference_mode()
def text_vectors(names: list[str]) -> NDArray:
    folder = model_folder(NAMER)
    model = SiglipModel.from_pretrained(folder).eval()
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="</s>")
    prompts = [f"a photo of {with_article(name)}." for name in names]
    # SigLIP was trained on texts padded to this length, and reads no others well.
    tokens = tokenizer(prompts, padding="max_length", max_length=64, return_tensors="pt").input_ids
    vectors = torch.cat([model.text_model(batch).pooler_output for batch in tokens.split(BATCH)])
    return (torch.nn.functional.normalize(vectors) * model.logit_scale.exp()).numpy()


def sightings(photos: Path, namer: Namer, detector: Detector) -> Iterator[tuple[str, NDArray]]:
    """Each named object, with its surroundings."""
    for file in find_images(photos):
        pixels = load_photo(file, PretrainedCaptioner.max_side).pixels
        detections = detector.detect(pixels)
        for one in main_objects(namer, pixels, detections):
            if can_misfit(one.label):
                yield one.label, namer.encoder.around(pixels, one.box, detections)


def fit_log_odds(names: Names, seen: list[tuple[str, NDArray]]) -> NDArray:
    """By swapping: each object in its own surroundings, against the same object in every other's."""
    misfits = np.array([[names.misfit(name, surroundings) for _, surroundings in seen] for name, _ in seen])
    swapped = ~np.encoder(len(seen), dtype=bool).ravel()
    print(f"{len(seen)} objects; own against swapped surroundings: AUC {roc_auc_score(swapped, misfits.ravel()):.3f}")
    fitted = LogisticRegression(class_weight="balanced").fit(misfits.reshape(-1, 1), swapped)
    return np.append(fitted.coef_, fitted.intercept_)


def main(photos: Path) -> None:
    device, listed = prepare_device(), listed_names()
    names = Names(listed, text_vectors(listed), np.zeros(1), np.array([1, 0]))
    seen = list(sightings(photos, Namer(RegionEncoder(device), names), Detector(DEFAULT_DETECTOR, device)))
    names = replace(names, usual_surroundings=np.mean([surroundings for _, surroundings in seen], axis=0))
    arrays = vars(names) | {"to_log_odds": fit_log_odds(names, seen)}
    notes = {"names": json.dumps(arrays.pop("names")), "credit": f"{NAMER}, Apache 2.0"}
    save_file({key: array.astype(np.float16) for key, array in arrays.items()}, NAMES_FILE, notes)


if __name__ == "__main__":
    typer.run(main)
