"""A link between two images, and the edits along it."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from phototrace.images import Box, Outline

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
    "added",
    "removed",
    "replaced",
    "cloned",
    "changed",
    "frame",
    "panel",
    "still",
    "negative",
    "redrawn",
]
Change = Literal["added", "removed", "replaced", "cloned", "text", "changed"]
Matrix = tuple[tuple[float, float, float], tuple[float, float, float], tuple[float, float, float]]


class Edit(BaseModel, frozen=True):
    kind: EditKind
    amount: str
    """In words, such as "7.5 degrees clockwise"."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.amount}"


class ChangedRegion(BaseModel, frozen=True):
    """One separate change to what came from the source."""

    outline: Outline
    """In the target."""
    change: Change = "changed"


class Related(BaseModel, frozen=True):
    """Two pictures that belong together, though neither came from the other."""

    nodes: tuple[int, int]
    relation: Literal["same scene", "common source"]
    confidence: float

    def renumbered(self, positions: Sequence[int]) -> Related:
        return self.model_copy(update={"nodes": tuple(sorted(positions[at] for at in self.nodes))})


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
    reasons: tuple[str, ...] = ()
    """Why the direction is as given, such as "the later image lacks the left fifth"."""
    regions: tuple[ChangedRegion, ...] = ()
    region: Box | None = None
    """What changed or was pasted, in the target."""
    source_region: Box | None = None
    """The same area in the source."""
    homography: Matrix | None = None
    """From the source's pixels to the target's."""
    seconds: tuple[float | None, float | None] = (None, None)
    """Where the source or the target is a clip, the time of the frame that was compared."""
    confirmed: bool = False
    """Whether an analyst has confirmed the link."""
    decided: Literal["confirmed", "reversed", "drawn", "forced"] | None = None
    """How an analyst's decisions set this link; `forced`: only its direction, as a consequence."""

    @property
    def uncertain(self) -> bool:
        return not self.confirmed and (self.direction_confidence or 0) < SURE

    @property
    def sure_to_exist(self) -> bool:
        return self.confirmed or self.confidence >= SURE

    @property
    def sure(self) -> bool:
        """Of both the link and its direction."""
        return self.sure_to_exist and not self.uncertain

    @property
    def is_paste(self) -> bool:
        """As against a donation of a whole picture: a collage's panel or a clip's still."""
        return self.kind == "donor" and not any(edit.kind in ("panel", "still") for edit in self.edits)

    @property
    def ends(self) -> tuple[int, int]:
        return self.source, self.target

    def renumbered(self, positions: Sequence[int]) -> Link:
        return self.model_copy(update={"source": positions[self.source], "target": positions[self.target]})

    def to_dict(self, directed: bool) -> dict[str, Any]:
        """A link of NIST's system JSON."""
        fields = self.model_dump(mode="json")
        entry = {name: fields[name] for name in ("source", "target", "kind")}
        entry["relationshipConfidenceScore"] = self.confidence
        if not directed:
            return entry
        return entry | {
            "directionConfidence": self.direction_confidence,
            "directionUncertain": self.uncertain,
            "edits": [str(edit) for edit in self.edits],
            "sourceRegion": fields["source_region"],
            **{
                name: fields[name]
                for name in ("reasons", "regions", "region", "homography", "seconds", "confirmed", "decided")
            },
        }
