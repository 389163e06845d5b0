"""Streaming `region_descriptions.json`, an image at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import ijson
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from phototrace.errors import InputError, first_line, first_problem


class RegionRecord(BaseModel, allow_inf_nan=False):
    phrase: str
    x: float
    y: float
    width: float
    height: float


class ImageRecord(BaseModel):
    given_id: int | str = Field(validation_alias=AliasChoices("id", "image_id"))
    """Read as a number where it is one, since a table library may have written 17 as 17.0."""
    file: str | None = None
    regions: list[RegionRecord]

    @property
    def id(self) -> str:
        return str(self.given_id)


def read_records(path: Path) -> Iterator[ImageRecord]:
    number = 0
    try:
        with path.open("rb") as stream:
            stream.seek(len(codecs.BOM_UTF8) if stream.read(3) == codecs.BOM_UTF8 else 0)
            for item in ijson.items(stream, "item", use_float=True):
                number += 1
                yield ImageRecord.model_validate(item)
    except ValidationError as error:
        raise InputError(f"{path}, image {number}: {first_problem(error)}") from error
    except (ijson.JSONError, UnicodeDecodeError) as error:
        reason = first_line(error)
        place = f"after image {number}" if number else "before its first image ends"
        raise InputError(f"{path} is damaged {place}, or is not UTF-8 JSON: {reason}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not number:
        raise InputError(f"{path} lists no image; it should be a JSON list of objects with an id and regions")


def read_split(path: Path, part: str) -> frozenset[str]:
    """The image ids of one part of a file like DenseCap's: {"train": [...], "val": [...], "test": [...]}."""
    try:
        parts = TypeAdapter(dict[str, list[int | str]]).validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"{path} should map each part to its image ids: {first_problem(error)}") from error
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from error
    if not parts.get(part):
        raise InputError(f"{path} lists no image under {part!r}")
    return frozenset(map(str, parts[part]))
