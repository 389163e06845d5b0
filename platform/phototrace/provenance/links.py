"""A link between two images, and the edits along it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from phototrace.images import Box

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

    @property
    def ends(self) -> tuple[int, int]:
        return self.source, self.target

    def renumbered(self, positions: Sequence[int]) -> "Link":
        return self.model_copy(update={"source": positions[self.source], "target": positions[self.target]})
