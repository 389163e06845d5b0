"""A model on disk: a folder of files, and a `model.json` that describes them and holds their hashes."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from phototrace.errors import UnavailableError
from phototrace.outputs import write_output

FORMAT = 1
CARD = "model.json"
WEIGHTS = "weights.safetensors"

PlainName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]
"""Becomes part of a path, so it cannot lead out of a folder."""


class ModelCard(BaseModel, frozen=True):
    format: int = FORMAT
    id: PlainName
    """Follows from the weights, so that two models share an id only if they give the same answers."""
    kind: str
    network: str
    files: dict[PlainName, str]
    """Each file's SHA-256."""
    preprocessing: dict[str, Any] = {}
    training: dict[str, Any] = {}
    """The command, config, metrics and data credit."""


def write_model(folder: Path, kind: str, network: str, files: Mapping[str, bytes], **details: Any) -> ModelCard:
    """`files` must include `WEIGHTS`."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    card = ModelCard(id=f"{kind}-{network}-{hashes[WEIGHTS][:10]}", kind=kind, network=network, files=hashes, **details)
    write_folder(folder, card, files.items())
    return card


def write_folder(folder: Path, card: ModelCard, files: Iterable[tuple[str, bytes]]) -> None:
    """The card is written last, so a folder that has one is whole."""
    for name, content in files:
        write_output(folder / name, content)
    write_output(folder / CARD, card.model_dump_json(indent=2) + "\n")


def read_card(folder: Path, kind: str | None = None) -> ModelCard:
    try:
        document = json.loads(_read(folder, CARD))
        if document["format"] > FORMAT:
            raise UnavailableError(
                f"the model in {folder} was made by a newer phototrace; upgrade phototrace to use it"
            )
        card = ModelCard.model_validate(document)
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise _damaged(folder, CARD) from error
    if kind is not None and card.kind != kind:
        raise UnavailableError(f"{folder} holds a {card.kind} model, where a {kind} model is needed")
    return card


def read_model_file(folder: Path, card: ModelCard, name: str) -> bytes:
    """Checked against its hash: weights with a flipped bit still load, and then give wrong answers in silence."""
    content = _read(folder, name)
    if hashlib.sha256(content).hexdigest() != card.files.get(name):
        raise _damaged(folder, name)
    return content


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise UnavailableError(f"{folder} is not a usable model: cannot read {name} ({error.strerror})") from error


def _damaged(folder: Path, name: str) -> UnavailableError:
    return UnavailableError(f"{folder / name} is damaged; restore it from a copy, or use another model")
