"""What indexing and searching report."""

from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from phototrace.images import Box, Skipped

DEFAULT_TOP = 100
MAX_TOP = 1000
CROWD = 25
"""From this many, near-copies are one result."""

Relation = Literal["copy", "version", "part", "distant"]
"""To the query: the same bytes; the same photo; a photo that shares a part with it; or a relative of such a photo."""


class Collection(BaseModel, frozen=True):
    name: str
    images: int
    """Distinct contents."""
    files: int
    model: str
    current: bool
    """False from a change of search model until the collection has been rebuilt."""
    created_at: datetime


class IndexReport(BaseModel):
    """Counts of files, but for `rebuilt` and `images`."""

    collection: str
    added: int = 0
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    missing: int = 0
    """Indexed under the paths given, and now deleted or out of reach. They can still be found."""
    rebuilt: int = 0
    """Images described again, since the model had changed."""
    images: int = 0
    """In the collection now."""
    skipped: list[Skipped] = []

    @property
    def summary(self) -> str:
        counts = self.model_dump(exclude={"collection", "images"}) | {"skipped": len(self.skipped)}
        changes = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "nothing to do"
        return f"{self.collection}: {changes}; distinct images: {self.images}"


class Holding(BaseModel, frozen=True):
    """A file in a collection, which may stand for a crowd of near-copies."""

    file: str
    """The absolute path that was indexed, or an upload's name."""
    sha256: str
    missing: bool
    """The file is no longer where it was indexed."""
    near_copies: tuple[str, ...] = ()
    """The other files that it stands for. It is the largest of them."""
    path: Path | None = Field(default=None, exclude=True)
    size: tuple[int, int] = Field(default=(0, 0), exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def count(self) -> int:
        return 1 + len(self.near_copies)

    @property
    def label(self) -> str:
        return (
            self.file + " (missing)" * self.missing + f" and {len(self.near_copies):,} near-copies" * (self.count > 1)
        )


class ArchiveFamily(BaseModel, frozen=True):
    """The versions of one photo in a collection."""

    members: list[Holding]

    @cached_property
    def files(self) -> list[str]:
        return sorted(file for one in self.members for file in (one.file, *one.near_copies))

    @property
    def name(self) -> str:
        return f"Family of {PurePath(self.files[0]).name}"

    def to_dict(self, number: int) -> dict[str, Any]:
        return {"family": number, "size": len(self.files), "files": self.files}


class SearchMatch(Holding, frozen=True):
    score: float = 1
    """From 0 to 1. It ranks the matches, and is not a probability."""
    relation: Relation = "copy"
    via: str | None = None
    """The match that this one was found from, unless it was found from the query."""
    inliers: int = 0
    """Keypoints that agree with the image that found it."""
    region: Box | None = None
    """What it shares with the image that found it, where that is only a part."""


class SearchResult(BaseModel, frozen=True):
    file: str
    sha256: str | None = None
    collection: str
    model: str
    images_searched: int = 0
    matches: tuple[SearchMatch, ...] = ()
    more: bool = False
    """The search stopped at the number asked for, and there may be more."""
    skipped: str | None = None
    """Why the query could not be searched for."""

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
