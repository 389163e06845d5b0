"""Writing result files whole or not at all."""

import os
from pathlib import Path

from phototrace.errors import InputError


def write_output(path: Path, content: str | bytes) -> None:
    """A failed write, as on a full disk, leaves any earlier file as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
