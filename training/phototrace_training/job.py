"""What every kind of training run is told."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phototrace.images import Skipped
from phototrace.progress import Progress, silent


@dataclass(frozen=True)
class Job:
    """How a run is carried out, as against what it learns. Sizes that are None follow from the cluster."""

    workers: int = 1
    cpus: int | None = None
    gpus: float | None = None
    storage: Path | None = None
    fresh: bool = False
    notes: dict[str, Any] | None = None
    """For the model's card: the command, and the photos' credit."""
    progress: Progress = silent
    on_skipped: Callable[[Skipped], None] = lambda _: None
