"""The one interface to image understanding: photos in, captioned regions out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from phototrace.captioning.densecap.captioner import SHIPPED, DenseCaptioner
from phototrace.captioning.region import Region
from phototrace.captioning.vision_language import VisionLanguageCaptioner
from phototrace.images.photo import Photo
from phototrace.models.folder import CARD

__all__ = ["DEFAULT_CAPTIONER", "Captioner", "Region", "open_captioner", "without_precision"]

DEFAULT_CAPTIONER = "densecap"


class Captioner(Protocol):
    @property
    def id(self) -> str:
        """Changes whenever the captions could: stored captions are keyed on it."""

    @property
    def max_side(self) -> int:
        """Photos may be shrunk to this size before they are passed in."""

    def caption(self, photos: Sequence[Photo]) -> list[list[Region]]:
        """Each photo's regions, most confident first, with boxes in its upright, full-size frame."""


def open_captioner(name: str | None = None) -> Captioner:
    """The DenseCap that ships, one trained by phototrace by its folder, or a vision-language model by name or folder.

    Weights load on the first call of `caption`, so captions that are already stored cost no model.
    """
    if name is None or name == DEFAULT_CAPTIONER:
        return DenseCaptioner(SHIPPED)
    return DenseCaptioner(Path(name)) if Path(name, CARD).is_file() else VisionLanguageCaptioner(name)


def without_precision(captioner_id: str) -> str:
    """Rounding can change one caption, but not how odd genuine photos seem. So calibrations go by this."""
    return captioner_id.partition(" [")[0]
