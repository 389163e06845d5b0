"""One step in sorting a collection into families: which few images are versions of this one?"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from phototrace.matching.verify import verify, verify_whole
from phototrace.retrieval.likeness import by_panels
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.shortlist import SearchIndex, shortlist
from phototrace.retrieval.sketch import Packed, Sketch

PROBES = 500
"""A twelfth of a search's: each image is also looked for by every other version of it."""
MOST_LISTED = 40
MOST_VERIFIED = 4
FEWEST_HITS = 2
FEW_KEYPOINTS = 120


@dataclass(frozen=True)
class Shortlist:
    """All that verifying needs, so that it can run far from the database."""

    image: int
    ours: Packed
    others: dict[int, tuple[Packed, np.ndarray]]
    """Each with our keypoints that hit it."""


def worth_verifying(
    index: SearchIndex, image: int, ours: Packed, model: SearchModel, family_of: Callable[[int], Hashable]
) -> Shortlist:
    """The likeliest image from each of a few families that are not yet known to be this one's."""
    sketch = Sketch.unpack(ours, model)
    points = np.arange(len(sketch.table))
    ranked = shortlist(index, sketch, points, PROBES, [image]) if len(points) else iter(())
    hits = {one.image: one.points for one in islice(ranked, MOST_LISTED) if len(one.points) >= FEWEST_HITS}
    if len(points) < FEW_KEYPOINTS:
        hits = dict.fromkeys(index.nearest(sketch.vector()), points) | hits
    chosen = {family_of(image): image}
    for other in hits:
        chosen.setdefault(family_of(other), other)
    others = index.read(list(chosen.values())[1 : MOST_VERIFIED + 1])
    return Shortlist(image, ours, {other: (packed, hits[other]) for other, packed in others.items()})


def versions_among(listed: Shortlist, model: SearchModel) -> list[int]:
    ours, found = Sketch.unpack(listed.ours, model), []
    for other, (packed, points) in listed.others.items():
        theirs = Sketch.unpack(packed, model)
        verdict = verify(ours, theirs, points, np.ones(len(ours.table), bool)) if len(points) else None
        verdict = verdict or verify_whole(ours, theirs)
        if (
            verdict
            and verdict.kind == "version"
            and verdict.sure
            and by_panels(verdict, ours, theirs).kind == "version"
        ):
            found.append(other)
    return found
