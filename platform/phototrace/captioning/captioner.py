"""The one interface to image understanding: photos in, captioned regions out."""

import json
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from phototrace.errors import InputError
from phototrace.images.box import Box
from phototrace.images.photo import Photo

DEFAULT_CAPTIONER = "HuggingFaceTB/SmolVLM-500M-Instruct"
DEFAULT_DETECTOR = "facebook/detr-resnet-50"
NAMER = "google/siglip-base-patch16-224"


class Region(BaseModel, frozen=True):
    box: Box | None
    """None for a caption that came as text, without its image."""
    caption: str
    confidence: float
    """From 0 to 1. It ranks the regions of one image."""
    label: str | None = None
    """What the box holds, where a model has named it by itself."""
    misfit: float | None = None
    """The log odds that it belongs in another photo, by how little the rest of the picture suggests such a thing."""
    doubt: float | None = None
    """For a caption that came as text: by how many standard deviations it sounds less likely than most."""


class Captioner(Protocol):
    @property
    def id(self) -> str:
        """Changes whenever the captions could: stored captions are keyed on it."""

    @property
    def max_side(self) -> int:
        """Photos may be shrunk to this size before they are passed in."""

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        """Each photo's regions, most confident first, with boxes in its upright, full-size frame."""


def open_captioner(name: str | None = None) -> Captioner:
    """Open a vision-language model by hub name or folder, or a DenseCap trained by phototrace by its folder.

    Weights load on the first call of `caption`, so captions that are already stored cost no model.
    """
    name = name or DEFAULT_CAPTIONER
    if _kind_of(Path(name)) == "densecap":
        return import_module("phototrace.captioning.densecap").load_captioner(Path(name))
    from phototrace.captioning.pretrained import PretrainedCaptioner

    return PretrainedCaptioner(name)


def _kind_of(folder: Path) -> str | None:
    description = folder / "model.json"
    if not description.is_file():
        return None
    try:
        kind = json.loads(description.read_bytes())["kind"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{description} is damaged: it does not say which kind of model this is") from error
    if kind != "densecap":
        raise InputError(f"{folder} holds a {kind} model, which writes no captions")
    return kind
