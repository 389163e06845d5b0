"""Image forensics: where an image came from, and whether its content makes sense."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from phototrace.errors import PhototraceError

if TYPE_CHECKING:
    from phototrace.provenance.build import build_graph
    from phototrace.provenance.graph import ProvenanceGraph

__version__ = "0.2.0"
__all__ = ["PhototraceError", "ProvenanceGraph", "build_graph"]

# ONNX Runtime reports usage to its makers unless this is set before it is imported, by us or by a dependency.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_LAZY = {"build_graph": "phototrace.provenance.build", "ProvenanceGraph": "phototrace.provenance.graph"}


def __getattr__(name: str) -> Any:
    # OpenCV and NumPy load on first use, which keeps `phototrace --help` quick.
    if name not in _LAZY:
        raise AttributeError(f"module 'phototrace' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
