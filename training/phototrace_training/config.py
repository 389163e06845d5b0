"""Typed training configs, from a preset, a file and the command line."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from phototrace.errors import InputError
from phototrace.tables import read_lines


class Config(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Refuses unknown keys, so that a misspelt one cannot pass for a default."""


def choose_config[C: Config](presets: Mapping[str, C], preset: str, file: Path | None = None, **options: Any) -> C:
    """Options that are not None override the TOML or JSON file, which overrides the preset."""
    if preset not in presets:
        raise InputError(f"there is no preset {preset!r}; choose from {', '.join(presets)}")
    given = {name: value for name, value in options.items() if value is not None}
    return changed(presets[preset], (_read(file) if file else {}) | given)


def changed[C: Config](config: C, values: Mapping[str, Any]) -> C:
    try:
        return type(config).model_validate(config.model_dump() | dict(values))
    except ValidationError as error:
        raise InputError("; ".join(_problem(one, type(config)) for one in error.errors())) from error


def _problem(error: Any, kind: type[Config]) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"unknown setting {name!r} (known: {', '.join(kind.model_fields)})"
    message = error["msg"].removeprefix("Value error, ")
    return f"{name} = {error['input']!r}: {message}" if name else message


def _read(file: Path) -> dict[str, Any]:
    text = "".join(read_lines(file))
    is_json = file.suffix.lower() == ".json" or text.lstrip().startswith("{")
    form, parse = ("JSON", json.loads) if is_json else ("TOML", tomllib.loads)
    try:
        settings = parse(text)
    except ValueError as error:
        raise InputError(f"{file} is not valid {form}: {error}") from error
    if not settings or not isinstance(settings, dict):
        raise InputError(f"{file} holds no settings by name")
    return settings
