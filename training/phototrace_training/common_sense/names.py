"""Making the vectors of the names that the namer can give, from objects.txt.

python -m phototrace_training.common_sense.names
"""

import json

import torch
from safetensors.torch import save_file
from transformers import PreTrainedTokenizerFast, SiglipModel

from phototrace.semantics.captioner import NAMER
from phototrace.semantics.hub import model_folder
from phototrace.semantics.namer import NAMES_FILE
from phototrace.semantics.patterns import names_of
from phototrace.semantics.standardise import with_article

BATCH = 32


def listed_names() -> list[str]:
    lines = NAMES_FILE.with_name("objects.txt").read_text(encoding="utf-8").splitlines()
    terms = [term for line in lines if not line.startswith("#") for term in line.split(", ")]
    return sorted({name for term in terms for name in names_of(term)} - {"animal"})


@torch.inference_mode()
def main() -> None:
    folder, names = model_folder(NAMER), listed_names()
    model = SiglipModel.from_pretrained(folder).eval()
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="</s>")
    prompts = [f"a photo of {with_article(name)}." for name in names]
    # SigLIP was trained on texts padded to this length, and reads no others well.
    tokens = tokenizer(prompts, padding="max_length", max_length=64, return_tensors="pt").input_ids
    vectors = torch.cat([model.text_model(batch).pooler_output for batch in tokens.split(BATCH)])
    scaled = torch.nn.functional.normalize(vectors) * model.logit_scale.exp()
    save_file({"vectors": scaled.half()}, NAMES_FILE, {"names": json.dumps(names), "credit": f"{NAMER}, Apache 2.0"})


if __name__ == "__main__":
    main()
