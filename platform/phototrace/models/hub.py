"""Finding a pretrained model's files, by folder or by name on the Hugging Face hub."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from phototrace.errors import UnavailableError, first_line

if TYPE_CHECKING:
    import torch

WEIGHTS = "*.safetensors"
SETTINGS = ("*.json", "*.txt", "*.jinja", "*.model")


def model_folder(name: str, weights: str = WEIGHTS) -> Path:
    """A copy that is already here is used as it is, so results do not change when the hub does."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    wanted: Sequence[str] = [weights, *SETTINGS]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=list(wanted), local_files_only=True))
        if any(folder.glob(weights)):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=list(wanted)))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise UnavailableError(
            f"cannot download the model {name} ({type(error).__name__}). Check the name and the connection, set "
            f"HF_ENDPOINT to a mirror, or run `hf download {name}` elsewhere and copy ~/.cache/huggingface here"
        ) from error


def model_version(name: str) -> str:
    """A hub model goes by its name. A folder goes by its files, which may be trained further in place."""
    if not Path(name).is_dir():
        return name
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(name).iterdir())]
    return f"{Path(name).resolve().name}@{hashlib.sha256(repr(files).encode()).hexdigest()[:10]}"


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
    except UnavailableError:
        raise
    except Exception as error:
        raise UnavailableError(f"cannot load the model {name}: {first_line(error)}") from error
