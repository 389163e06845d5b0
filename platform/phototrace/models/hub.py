"""Finding a pretrained model's files, by folder or by name on the Hugging Face hub."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from phototrace.errors import UnavailableError, first_line

if TYPE_CHECKING:
    import torch

WEIGHTS = "*.safetensors"
SETTINGS = ("*.json", "*.txt", "*.jinja", "*.model")
ANSWER_SECONDS = 10
LONGEST_WAIT_SECONDS = 86_400

# Every model that phototrace chooses by itself, so that results do not change when the hub does.
REVISIONS = {
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/nli-deberta-v3-small": "fa2804872c3b4bd748f38c0185cc85775361e735",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "stabilityai/sd-vae-ft-mse": "31f26fdeee1355a5c34592e401dd41e45d25a493",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}


def model_file(name: str, file: str = "model.safetensors") -> Path:
    """One file of a model. Where it is already here, neither the network nor the hub's client is touched."""
    if (folder := cached_folder(name)) and (folder / file).is_file():
        return folder / file
    if Path(name).is_dir():
        raise UnavailableError(f"the model folder {name} has no {file}")
    from huggingface_hub import hf_hub_download

    with _downloading(name, file):
        return Path(hf_hub_download(name, file, revision=REVISIONS.get(name)))


def model_folder(name: str, weights: str = WEIGHTS) -> Path:
    """A model's weights with its settings. A copy that is already here is used as it is."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    fetch = partial(snapshot_download, name, revision=REVISIONS.get(name), allow_patterns=[weights, *SETTINGS])
    with suppress(OSError, ValueError):
        folder = Path(fetch(local_files_only=True))
        if any(folder.glob(weights)) and (folder / "config.json").is_file():
            return folder
    with _downloading(name, "config.json"):
        return Path(fetch())


def cached_folder(name: str) -> Path | None:
    """Where the model's files are if any have been fetched, by the documented layout of the hub's cache."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub.constants import HF_HUB_CACHE

    cache = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    with suppress(OSError):
        folder = cache / "snapshots" / (REVISIONS.get(name) or (cache / "refs" / "main").read_text())
        return folder if folder.is_dir() else None
    return None


def model_version(name: str) -> str:
    """A hub model goes by its revision. A folder goes by its files, which may be trained further in place."""
    if not Path(name).is_dir():
        return f"{name}@{(REVISIONS.get(name) or model_folder(name).name)[:10]}"
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(name).iterdir())]
    return f"{Path(name).resolve().name}@{hashlib.sha256(repr(files).encode()).hexdigest()[:10]}"


@contextmanager
def _downloading(name: str, file: str) -> Iterator[None]:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    # A timeout that is set to mean "for ever" overflows in the client's HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_SECONDS)
    revision = REVISIONS.get(name)
    try:
        # One question first: with no network, a download tries again for half a minute before it fails.
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision), timeout=ANSWER_SECONDS)
        yield
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        if getattr(getattr(error, "response", None), "status_code", None) == HTTPStatus.TOO_MANY_REQUESTS:
            raise UnavailableError(
                f"cannot download the model {name}: the hub is limiting requests. Wait some minutes, or set HF_TOKEN"
            ) from error
        command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
        raise UnavailableError(
            f"cannot download the model {name} ({type(error).__name__}). Check the name and the connection, set "
            f"HF_ENDPOINT to a mirror, or run `{command}` elsewhere and copy ~/.cache/huggingface here"
        ) from error


def prepare_device() -> torch.device:
    """The GPU if there is one. It also quietens transformers, whose notes on loading are for its developers."""
    import torch
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turns whatever a damaged or foreign model makes its loader raise into one line."""
    try:
        yield
    except UnavailableError, ModuleNotFoundError:
        raise
    except Exception as error:
        raise UnavailableError(f"cannot load the model {name}: {first_line(error)}") from error
