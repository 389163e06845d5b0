"""What an evaluation's figures depend on besides its data: a researcher who edits a method must not get old ones."""

import functools
import hashlib
from pathlib import Path

import phototrace

LIBRARY = Path(phototrace.__file__).parent
GRAPH_CODE = ("images", "models", "matching", "traces", "provenance", "evaluation")
CHECK_CODE = ("images", "models", "traces", "captioning", "commonsense", "evaluation")


@functools.cache
def code_digest(folders: tuple[str, ...]) -> str:
    """Of the code, word lists and weights in these folders of the library."""
    digest = hashlib.sha256(phototrace.__version__.encode())
    for path in sorted(path for folder in folders for path in (LIBRARY / folder).rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()
