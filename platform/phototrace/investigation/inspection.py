"""One image alone: what its file claims, and what its pixels show."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field, computed_field

from phototrace.images import ImageFile, Skipped, load_photo
from phototrace.images.claims.read import Claims, read_claims
from phototrace.images.formats import UnreadableImageError
from phototrace.investigation.previews import Preview, compare_previews
from phototrace.investigation.suspect_regions import FALSE_ALARMS, SuspectRegion, regions_of, score_of
from phototrace.progress import Progress, silent, tracked
from phototrace.traces.clones import find_clones
from phototrace.traces.heatmaps import find_traces

WORKING_SIDE = 1024
NO_BACKBONE = "Pasted and filled regions were not looked for: their model is not here, and could not be fetched."
NO_DETAIL = "The picture has too little detail for its pixels to be examined."
ONE_FRAME = "Only one frame of this clip was examined."


class Inspection(BaseModel, frozen=True):
    file: str
    sha256: str
    width: int
    height: int
    format: str
    notes: tuple[str, ...]
    claims: Claims
    previews: tuple[Preview, ...]
    score: float
    """From the pixels alone. Higher is more suspect, and above 0 is flagged."""
    false_alarm_rate: float = FALSE_ALARMS
    regions: tuple[SuspectRegion, ...]
    left_out: tuple[str, ...]
    """Sentences on evidence that could not be had."""
    source: ImageFile = Field(exclude=True, repr=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def flagged(self) -> bool:
        return self.score > 0

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def inspect_file(file: ImageFile, trust_list: str | None = None) -> Inspection:
    """`trust_list` is certificates in PEM."""
    photo, claims = load_photo(file, WORKING_SIDE), read_claims(file, trust_list)
    clones, traces = (find_clones(photo.pixels), find_traces(photo.pixels)) if photo.has_detail else ([], None)
    gaps = {NO_BACKBONE if photo.has_detail else NO_DETAIL: traces is None, ONE_FRAME: photo.is_clip}
    return Inspection(
        **{name: getattr(photo, name) for name in ("file", "sha256", "width", "height", "format", "notes", "source")},
        claims=claims,
        previews=tuple(compare_previews(photo, claims.credentials.thumbnail)),
        score=score_of(clones, traces),
        regions=regions_of(photo, clones, traces),
        left_out=tuple(filter(gaps.get, gaps)),
    )


def inspect_files(
    files: Sequence[ImageFile], trust_list: str | None = None, progress: Progress = silent
) -> Iterator[Inspection | Skipped]:
    for file in tracked(files, "Inspecting", len(files), progress):
        try:
            yield inspect_file(file, trust_list)
        except UnreadableImageError as error:
            yield Skipped(file=error.file, reason=error.reason)


def result_json(result: Inspection | Skipped) -> dict[str, Any]:
    if isinstance(result, Inspection):
        return result.to_dict()
    return {"file": result.file, "claims": None, "score": None, "regions": [], "skipped": result.reason}
