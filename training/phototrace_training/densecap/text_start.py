"""Starting a DenseCap on SigLIP: its names and phrases as text vectors, and the captions that it will learn."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedTokenizerFast, SiglipModel

from phototrace.captioning.densecap.architecture import Architecture
from phototrace.captioning.densecap.network import DenseCap
from phototrace.captioning.densecap.vocabulary import Vocabulary
from phototrace.captioning.genome.captions import MAX_WORDS
from phototrace.images import Pixels
from phototrace.models.hub import loading, model_folder, prepare_device
from phototrace.models.int8 import quicken
from phototrace.progress import Progress, silent, tracked
from phototrace_training.densecap.text_batches import TEXT_FILE

if TYPE_CHECKING:
    from phototrace_training.densecap.corpus import Corpus

TOKENS = 64
"""SigLIP was trained on texts padded to this length, and reads no others well."""
BATCH = 16
STRANGE_AND_ORDINARY = (
    ("a surreal picture.", "an ordinary picture."),
    ("an absurd, impossible scene.", "a normal, everyday scene."),
    ("a weird image that defies common sense.", "a typical image of real life."),
    ("a photo of something out of place.", "a photo of something in its usual place."),
    ("a funny photomontage.", "a plain snapshot."),
    ("a bizarre, unexpected situation.", "a common, familiar situation."),
)

type EmbedText = Callable[[Sequence[str]], Tensor]


def text_tower(name: str, progress: Progress = silent) -> tuple[EmbedText, float]:
    """A function from texts to unit vectors, and SigLIP's logit scale."""
    device = prepare_device()
    with loading(name):
        folder = model_folder(name)
        model = SiglipModel.from_pretrained(folder, use_safetensors=True).to(device).eval()
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="</s>")

    quicken(model.text_model.encoder, device)

    @torch.no_grad()
    def embed(texts: Sequence[str]) -> Tensor:
        tokens = tokenizer(list(texts), padding="max_length", max_length=TOKENS, truncation=True).input_ids
        batches = torch.tensor(tokens, device=device).split(BATCH)
        steps = tracked(batches, "Embedding text", len(batches), progress)
        return functional.normalize(torch.cat([model.text_model(one).pooler_output for one in steps])).cpu()

    return embed, model.logit_scale.exp().item()


def start_from_text(
    architecture: Architecture, corpus: Corpus, photos: Iterable[Pixels], folder: Path, progress: Progress = silent
) -> DenseCap:
    """Leaves the captions in `folder`, for `TextBatches`."""
    embed, scale = text_tower(architecture.backbone, progress)
    openings = {name.text: name.opening for name in corpus.names}
    captions = [f"{openings[thing]} {phrase}" for thing, phrase in corpus.weights]
    vocabulary = Vocabulary().grown(Counter(word for caption in captions for word in caption.split()), 1)
    sized = architecture.model_copy(update={"phrases": len(corpus.phrases)})
    network = DenseCap(sized, vocabulary, names=corpus.names).to(prepare_device())
    assert network.text
    network.text.things.copy_(scale * embed([f"a photo of {one}." for one in openings.values()]))
    strange, ordinary = (embed(texts).mean(0) for texts in zip(*STRANGE_AND_ORDINARY, strict=True))
    network.text.strange.copy_(scale * (strange - ordinary))
    network.text.phrases.copy_(_centred(embed(corpus.phrases)))
    network.text.objects.copy_(torch.tensor(corpus.objects))
    network.text.places.copy_(torch.tensor([phrase in corpus.places for phrase in corpus.phrases]))
    seen = [network.backbone.tower.embed(torch.tensor(pixels)) for pixels in photos]
    network.text.usual_image.copy_(torch.stack(seen).mean(0))
    numbers = {phrase: n for n, phrase in enumerate(corpus.phrases)}
    things = {thing: n for n, thing in enumerate(openings)}
    for thing, phrase in corpus.normal:
        network.text.usual[things[thing], numbers[phrase]] = True
    tensors = {
        "things": torch.tensor([things[thing] for thing, _ in corpus.weights]),
        "captions": torch.tensor([vocabulary.encode(one.split()[:MAX_WORDS], MAX_WORDS) for one in captions]),
        "phrases": torch.tensor([numbers[phrase] for _, phrase in corpus.weights]),
        "weights": torch.tensor(list(corpus.weights.values())),
    }
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(tensors, folder / TEXT_FILE)
    return network


def _centred(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors - vectors.mean(0))
