"""Image forensics: where an image came from, and whether its content makes sense."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from phototrace.errors import PhototraceError

if TYPE_CHECKING:
    from phototrace.api import check_images, compare_images, draw, inspect_image, write_report
    from phototrace.commonsense.results import Check
    from phototrace.images import Skipped
    from phototrace.investigation.inspection import Inspection
    from phototrace.provenance.build import build_graph
    from phototrace.provenance.graph import ProvenanceGraph
    from phototrace.provenance.links import Link, Related

__version__ = "0.3.0"
__all__ = [
    "Check", "Inspection", "Link", "PhototraceError", "ProvenanceGraph", "Related", "Skipped",
    "build_graph", "check_images", "compare_images", "draw", "inspect_image", "write_report",
]  # fmt: skip

# ONNX Runtime reports usage to its makers unless this is set before it is imported, by us or by a dependency.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_LAZY = dict.fromkeys(("check_images", "compare_images", "draw", "inspect_image", "write_report"), "api") | {
    "Check": "commonsense.results",
    "Inspection": "investigation.inspection",
    "Link": "provenance.links",
    "ProvenanceGraph": "provenance.graph",
    "Related": "provenance.links",
    "Skipped": "images",
    "build_graph": "provenance.build",
}


def __getattr__(name: str) -> Any:
    # OpenCV and NumPy load on first use, which keeps `phototrace --help` quick.
    if name not in _LAZY:
        raise AttributeError(f"module 'phototrace' has no attribute {name!r}")
    return getattr(import_module(f"phototrace.{_LAZY[name]}"), name)
