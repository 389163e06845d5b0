"""What each service may use. The defaults follow from the number of cores."""

import math
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from phototrace.errors import InputError, first_problem
from phototrace.tables import read_lines

ServiceName = Literal["embedding", "graph", "search", "detection", "captioner"]
MAX_DEFAULT_REPLICAS = 8


class ServiceConfig(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    min_replicas: NonNegativeInt = 1
    max_replicas: PositiveInt
    cpus: NonNegativeFloat
    """What Ray reserves for each replica."""
    gpus: NonNegativeFloat = 0
    threads: PositiveInt = 1
    target_requests: PositiveFloat = 1.5
    """Replicas are added until each has about this many requests, running or waiting."""
    max_requests: PositiveInt
    """Past this many at once, an ingress answers 503."""
    upscale_seconds: NonNegativeFloat = 1
    downscale_seconds: NonNegativeFloat = 30

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError(f"min_replicas ({self.min_replicas}) is above max_replicas ({self.max_replicas})")
        return self


class CaptionerConfig(ServiceConfig, frozen=True):
    model: str | None = None
    """As `phototrace check --captioner` takes it. A request cannot choose one, as it may be a path."""


class ServeConfig(BaseModel, frozen=True, extra="forbid"):
    embedding: ServiceConfig
    graph: ServiceConfig
    search: ServiceConfig
    detection: ServiceConfig
    captioner: CaptionerConfig

    def services(self) -> dict[str, ServiceConfig]:
        return dict(self)


def serve_config(changes: dict[str, Any], cores: int, gpus: int = 0) -> ServeConfig:
    """The defaults for a machine of this size, with `changes` laid over each service's."""
    settings: dict[str, Any] = _defaults(cores, gpus)
    for name, change in changes.items():
        settings[name] = settings.get(name, {}) | change if isinstance(change, dict) else change
    try:
        return ServeConfig.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"serving config, {first_problem(error)}") from error


def _defaults(cores: int, gpus: int) -> dict[str, dict[str, Any]]:
    """Any one service can fill the cores, and all can be at their largest at once, so none waits for another's."""
    replicas = min(cores, MAX_DEFAULT_REPLICAS)
    share = math.floor(100 * cores / (4 * replicas + 1)) / 100
    each = {"max_replicas": replicas, "cpus": min(share, 1), "max_requests": 8 * replicas}
    return {
        "embedding": each | {"max_requests": 16 * replicas},
        "graph": each,
        "search": each | {"max_requests": 16 * replicas},
        "detection": each | {"target_requests": 8},  # It spends its time waiting for the captioner.
        "captioner": each
        | {"min_replicas": 0, "max_replicas": 1, "threads": replicas, "gpus": min(gpus, 1)}
        | {"target_requests": 8, "upscale_seconds": 0, "downscale_seconds": 300},
    }


def read_changes(path: Path) -> dict[str, Any]:
    text = "".join(read_lines(path))
    try:
        changes = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(changes, dict | None):
        raise InputError(f"{path} must give settings by service, as in 'graph: {{max_replicas: 4}}'")
    if changes and len(yaml.compose(text, yaml.SafeLoader).value) > len(changes):
        raise InputError(f"{path} names a service twice; put its settings together")
    return changes or {}
