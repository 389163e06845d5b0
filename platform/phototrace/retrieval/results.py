"""What indexing and searching report."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from phototrace.images import Box, Skipped

DEFAULT_TOP = 100
MAX_TOP = 1000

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


class SearchMatch(BaseModel, frozen=True):
    file: str
    """The absolute path that was indexed, or an upload's name."""
    score: float = 1
    """From 0 to 1. It ranks the matches, and is not a probability."""
    sha256: str
    relation: Relation = "copy"
    via: str | None = None
    """The match that this one was found from, unless it was found from the query."""
    inliers: int = 0
    """Keypoints that agree with the image that found it."""
    region: Box | None = None
    """What it shares with the image that found it, where that is only a part."""
    missing: bool
    """The file is no longer where it was indexed."""
    path: Path | None = Field(default=None, exclude=True)


Match = SearchMatch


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
