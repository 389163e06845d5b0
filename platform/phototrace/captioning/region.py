"""A part of a picture, with its caption and what models make of it."""

from pydantic import BaseModel

from phototrace.images.box import Box

UNNAMED = "something"
"""Opens the caption of what could not be named."""


class Region(BaseModel, frozen=True):
    box: Box | None
    """None for a caption that came as text, without its image."""
    caption: str
    confidence: float
    """From 0 to 1. It ranks the regions of one image."""
    label: str | None = None
    """What the box holds, where a model has named it by itself."""
    label_confidence: float | None = None
    """The chance of that name, or of one so like it that no rule tells them apart."""
    misfit: float | None = None
    """The log odds, by its surroundings, that it belongs in another photo."""
    pasted: float | None = None
    """The log odds, by the pixels alone, that it was pasted or filled in."""
    strange: float | None = None
    """The log odds, above the usual photo's, that its whole picture is called strange rather than ordinary."""
    doubt: float | None = None
    """For a caption that came as text: by how many standard deviations it sounds less likely than most."""
