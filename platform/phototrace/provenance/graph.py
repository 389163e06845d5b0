"""The result of every method: images, and the links between them."""

from typing import Any, Literal

from pydantic import BaseModel

from phototrace.images import Box, Metadata, Skipped

SURE = 0.9
"""A direction with less confidence than this is shown as uncertain."""

EditKind = Literal[
    "crop",
    "scale",
    "rotation",
    "shear",
    "perspective",
    "mirror",
    "tone or colour",
    "blur",
    "sharpen",
    "noise",
    "recompression",
    "added text",
    "border",
    "local change",
    "paste",
]
Matrix = tuple[tuple[float, float, float], tuple[float, float, float], tuple[float, float, float]]


class Edit(BaseModel, frozen=True):
    kind: EditKind
    amount: str
    """In words, such as "7.5 degrees clockwise"."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.amount}"


class Node(BaseModel, frozen=True):
    file: str
    sha256: str
    width: int
    height: int
    format: str
    notes: tuple[str, ...] = ()
    metadata: Metadata = Metadata()


class Link(BaseModel, frozen=True):
    """`source` and `target` are positions in the graph's nodes."""

    source: int
    target: int
    confidence: float
    """That the two are linked directly. Only `auto` gives a probability; the other methods give a similarity."""
    direction_confidence: float | None = None
    """That `source` came first, given the link. None where the method finds no direction."""
    kind: Literal["edit", "donor", "copy"] = "edit"
    edits: tuple[Edit, ...] = ()
    region: Box | None = None
    """What changed or was pasted, in the target."""
    source_region: Box | None = None
    """The same area in the source."""
    homography: Matrix | None = None
    """From the source's pixels to the target's."""
    confirmed: bool = False
    """Whether an analyst has confirmed the link."""

    @property
    def uncertain(self) -> bool:
        return self.direction_confidence is None or self.direction_confidence < SURE


class ProvenanceGraph(BaseModel, frozen=True):
    method: str
    model: str | None = None
    """The id of the embedding model, where the method uses one."""
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    skipped: tuple[Skipped, ...] = ()

    @property
    def directed(self) -> bool:
        return self.method == "auto"

    def to_dict(self) -> dict[str, Any]:
        """NIST's system JSON, with our evidence in extra keys."""
        from phototrace.provenance.system_json import to_system_json

        return to_system_json(self)
