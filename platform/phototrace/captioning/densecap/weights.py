"""Starting a DenseCap from ImageNet weights, saving it as a model folder, and loading it back."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch

from phototrace.captioning.densecap.architecture import ARCHITECTURE_FILE, KIND, Architecture, read_architecture
from phototrace.captioning.densecap.network import DenseCap
from phototrace.captioning.densecap.text_space import Name
from phototrace.captioning.densecap.vocabulary import Vocabulary
from phototrace.models.folder import WEIGHTS, ModelCard, read_card, read_model_file, write_model
from phototrace.models.hub import loading, model_file

VOCABULARY_FILE = "vocabulary.json"
NAMES_FILE = "names.json"


def start_network(architecture: Architecture, vocabulary: Vocabulary, weights: Path | None = None) -> DenseCap:
    """On a timm backbone. `weights` is its file, for machines that cannot reach the model hub."""
    with loading(str(weights or architecture.backbone)):
        pretrained = safetensors.torch.load_file(weights or model_file(architecture.backbone))
        network = DenseCap(architecture, vocabulary, pretrained)
    # VGG's two fully connected layers are the recognition network. timm keeps them as convolutions.
    for name, tensor in network.recognition.state_dict().items():
        if (known := pretrained.get(f"pre_logits.{name}")) is not None:
            tensor.copy_(known.view_as(tensor))
    return network


def save_network(network: DenseCap, folder: Path, training: dict[str, Any]) -> ModelCard:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    files = {
        ARCHITECTURE_FILE: network.architecture.model_dump_json(indent=2).encode(),
        VOCABULARY_FILE: json.dumps(network.vocabulary.words).encode(),
    }
    if network.text:
        tensors = {name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()}
        files[NAMES_FILE] = json.dumps(network.text.names).encode()
    files[WEIGHTS] = safetensors.torch.save(tensors)
    return write_model(folder, KIND, network.architecture.name, files, training=training)


def load_network(folder: Path) -> DenseCap:
    card = read_card(folder, KIND)
    vocabulary = Vocabulary(json.loads(read_model_file(folder, card, VOCABULARY_FILE)))
    listed = json.loads(read_model_file(folder, card, NAMES_FILE)) if NAMES_FILE in card.files else []
    with loading(str(folder)):
        network = DenseCap(read_architecture(folder, card), vocabulary, names=[Name(*one) for one in listed])
        network.load_state_dict(safetensors.torch.load(read_model_file(folder, card, WEIGHTS)))
    return network
