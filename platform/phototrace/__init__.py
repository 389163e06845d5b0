"""Image forensics: where an image came from, and whether its content makes sense."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phototrace.errors import PhototraceError

if TYPE_CHECKING:
    from phototrace.provenance.build import build_graph
    from phototrace.provenance.graph import ProvenanceGraph

__version__ = "0.1.0"
__all__ = ["PhototraceError", "ProvenanceGraph", "build_graph"]

_LAZY = {"build_graph": "phototrace.provenance.build", "ProvenanceGraph": "phototrace.provenance.graph"}


def __getattr__(name: str) -> Any:
    # OpenCV and NumPy load on first use, which keeps `phototrace --help` quick.
    if name not in _LAZY:
        raise AttributeError(f"module 'phototrace' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
