"""The files of a region set, and what its records hold."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from phototrace.errors import InputError

REGIONS_FILE = "region_descriptions.json"
IMAGES_FILE = "image_data.json"
ORIGIN_FILE = "origin.json"
FORMAT = 1

Corners = tuple[float, float, float, float]
"""Left, top, right and bottom."""


class TrueRegion(NamedTuple):
    corners: Corners
    caption: str


class Origin(BaseModel, frozen=True):
    """What phototrace writes beside the sets that it makes. Visual Genome itself has no such file."""

    format: int = FORMAT
    content: Literal["genuine", "forged"] | None = None
    labels: str = ""
    """Who or what wrote the boxes and captions. It is passed on to rules and model cards."""


def read_origin(folder: Path) -> Origin:
    if not (file := folder / ORIGIN_FILE).exists():
        return Origin()
    if (origin := _read(file, Origin)).format > FORMAT:
        raise InputError(f"{folder} was made by a newer phototrace; upgrade phototrace to use it")
    return origin


class _Listed(BaseModel):
    url: str = ""
    sources: list[str] = []


def read_sources(folder: Path) -> dict[str, list[str]]:
    """The photos that phototrace made each image of a set from, by the image's file. Empty for any other set."""
    if not ((folder / ORIGIN_FILE).exists() and (file := folder / IMAGES_FILE).exists()):
        return {}
    return {one.url: one.sources for one in _read(file, list[_Listed]) if one.sources}


def _read[T](file: Path, kind: type[T]) -> T:
    try:
        return TypeAdapter(kind).validate_json(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, ValidationError) as error:
        raise InputError(f"{file} is damaged; restore it or delete it") from error
