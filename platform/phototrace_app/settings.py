"""Settings, all read from the environment."""

import os
from pathlib import Path


def home() -> Path:
    """The folder for the embedded database, models and checkpoints."""
    return Path(os.environ.get("PHOTOTRACE_HOME") or "~/.phototrace").expanduser().absolute()


def database_url() -> str | None:
    return os.environ.get("PHOTOTRACE_DATABASE_URL") or None


def ray_address() -> str | None:
    return os.environ.get("RAY_ADDRESS") or None
