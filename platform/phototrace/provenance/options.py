"""What a method is given beside the photos."""

from dataclasses import dataclass
from pathlib import Path

from phototrace.progress import Progress, silent


@dataclass(frozen=True)
class Options:
    model: Path | None = None
    """An embedding model's folder; None means the shipped one."""
    weights: Path | None = None
    """A weights file for a method that takes one: AlexNet's, or a link scorer for `auto`."""
    progress: Progress = silent
