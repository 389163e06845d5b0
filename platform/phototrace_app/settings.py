"""Settings, all read from the environment."""

import os
import re
from datetime import timedelta
from pathlib import Path

from phototrace.errors import InputError

KEEP_DAYS = "PHOTOTRACE_KEEP_DAYS"


def home() -> Path:
    """The folder for the embedded database, models and checkpoints."""
    return Path(os.environ.get("PHOTOTRACE_HOME") or "~/.phototrace").expanduser().absolute()


def database_url() -> str | None:
    return os.environ.get("PHOTOTRACE_DATABASE_URL") or None


def ray_address() -> str | None:
    return os.environ.get("RAY_ADDRESS") or None


def keep_for() -> timedelta | None:
    """How long the service keeps results. None is for ever."""
    if not (days := os.environ.get(KEEP_DAYS, "").strip()):
        return None
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", days) or not float(days):
        raise InputError(f"{KEEP_DAYS} must be a number of days above 0, not {days!r}")
    return timedelta(days=float(days))
