"""Every link that `auto` considered, with its scores, and what an analyst has decided about some."""

from collections.abc import Sequence

from pydantic import BaseModel

from phototrace.provenance.links import Link, Related


class Candidate(BaseModel, frozen=True):
    """One ordered pair of images, read both as an edit and as a donation."""

    as_edit: Link
    as_donor: Link
    same_photo: float
    """The probability that the two are versions of one photo, however far apart."""
    parent_score: float
    """Higher where the source is likelier to be the very file that the target was made from; a log weight."""
    donated: float
    """The probability that the target holds a piece pasted from the source's photo."""
    donor: float
    """The probability that the piece went from this very file to this very file."""


class Evidence(BaseModel, frozen=True):
    candidates: tuple[Candidate, ...]
    root_scores: dict[int, float]
    """For each image, the log weight of its being first in its family."""
    scorer: str = ""
    """The id of the link scorer."""
    related: tuple[Related, ...] = ()
    left_out: tuple[str, ...] = ()
    """Sentences on evidence that could not be had, such as a backbone that is not installed."""

    def renumbered(self, positions: Sequence[int]) -> Evidence:
        moved = (
            one.model_copy(update={name: getattr(one, name).renumbered(positions) for name in ("as_edit", "as_donor")})
            for one in self.candidates
        )
        roots = {positions[at]: score for at, score in self.root_scores.items()}
        related = tuple(one.renumbered(positions) for one in self.related)
        return self.model_copy(update={"candidates": tuple(moved), "root_scores": roots, "related": related})
