"""The search itself: shortlist, verify, and search again from whatever each find adds."""

import heapq
from collections import Counter
from dataclasses import dataclass

import numpy as np

from phototrace.search.results import Relation
from phototrace.search.shortlist import Candidate, Index, shortlist
from phototrace.search.sketch import Sketch
from phototrace.search.verify import Verdict, verify, verify_whole

STRONG_HITS = 3
MOST_WEAK_TRIES = 2
MIN_NEW_POINTS = 4
READ_AT_ONCE = 16

_AFTER_PART: dict[Relation, Relation] = {"version": "part", "part": "distant", "distant": "distant"}


@dataclass(frozen=True)
class Depth:
    probes_each: int
    most_probes: int
    misses: int
    """Candidates that may prove unrelated before the rest are passed over."""


FIRST = Depth(probes_each=8, most_probes=7000, misses=12)
CLOSER = Depth(probes_each=48, most_probes=3000, misses=8)
"""For what may have been pasted in: few keypoints, and each counts."""
QUICK = Depth(probes_each=6, most_probes=1500, misses=2)
CLOSER_LOOKS = 4


@dataclass(frozen=True, eq=False)
class Relative:
    image: int
    sketch: Sketch
    score: float
    relation: Relation
    """To the query."""
    via: "Relative | None"
    """What found it, unless the query did."""
    verdict: Verdict
    """Against what found it."""


def find_relatives(index: Index, query: Sketch, most: int) -> list[Relative]:
    """Best first. The search ends once it has `most`."""
    search = _Search(index, most)
    search.by_keypoints(query, np.ones(len(query.table), bool), FIRST)
    search.by_whole(query)
    versions = [one.verdict for one in search.found.values() if one.relation == "version"]
    search.by_keypoints(query, np.any([one.contradicts_ours(query.keypoints.points) for one in versions], 0), CLOSER)
    followed = 0
    while search.leads:
        lead = search.found[heapq.heappop(search.leads)[1]]
        new = ~lead.verdict.holds_theirs(lead.sketch.keypoints.points)
        followed += search.by_keypoints(lead.sketch, new, CLOSER if followed < CLOSER_LOOKS else QUICK, lead)
    return sorted(search.found.values(), key=lambda one: (-one.score, one.image))


class _Search:
    def __init__(self, index: Index, most: int) -> None:
        self.index, self.most = index, most
        self.found: dict[int, Relative] = {}
        self.leads: list[tuple[float, int]] = []
        self.tries: Counter[int] = Counter()
        self.look_alikes: set[int] = set()
        self.sketches: dict[int, Sketch] = {}

    def by_keypoints(self, sketch: Sketch, wanted: np.ndarray, depth: Depth, via: Relative | None = None) -> bool:
        """Search from the `wanted` keypoints, if there are enough of them."""
        chosen = np.flatnonzero(wanted)
        if len(chosen) < MIN_NEW_POINTS or len(self.found) >= self.most:
            return False
        listed = shortlist(self.index, sketch, chosen, min(depth.most_probes, depth.probes_each * len(chosen)))
        candidates = [one for one in listed if self._is_open(one.image) and self._is_promising(one)]
        usable, misses = np.ones(len(sketch.table), bool), 0
        for at, candidate in enumerate(candidates):
            if misses >= depth.misses or len(self.found) >= self.most:
                break
            if usable[candidate.points].mean() < 0.5:
                continue
            if candidate.image not in self.sketches:
                self._read([one.image for one in candidates[at : at + READ_AT_ONCE]], sketch)
            misses += not self._try(sketch, candidate, usable, via)
        return True

    def by_whole(self, query: Sketch) -> None:
        nearest = [image for mirrored in (False, True) for image in self.index.nearest(query.vector(mirrored))]
        images = [image for image in dict.fromkeys(nearest) if self._is_open(image)]
        self._read(images, query)
        for image in images:
            if image in self.sketches and (verdict := verify_whole(query, self.sketches[image])):
                self._accept(image, verdict, None)

    def _try(self, sketch: Sketch, candidate: Candidate, usable: np.ndarray, via: Relative | None) -> bool:
        """A graphic, once known, is struck from `usable`: a thousand strangers may carry the same logo."""
        self.tries[candidate.image] += 1
        theirs = self.sketches.get(candidate.image)  # A posting can outlast its image.
        verdict = verify(sketch, theirs, candidate.points, usable) if theirs else None
        if verdict is None:
            return False
        if verdict.kind == "graphic":
            usable &= ~verdict.holds_ours(sketch.keypoints.points)
        elif verdict.kind == "look-alike":
            self.look_alikes.add(candidate.image)
        else:
            self._accept(candidate.image, verdict, via)
        return verdict.related

    def _accept(self, image: int, verdict: Verdict, via: Relative | None) -> None:
        score, relation = (via.score, via.relation) if via else (1.0, "version")
        relation = _AFTER_PART[relation] if verdict.kind == "part" else relation
        self.found[image] = Relative(image, self.sketches[image], score * verdict.strength, relation, via, verdict)
        heapq.heappush(self.leads, (-self.found[image].score, image))

    def _is_open(self, image: int) -> bool:
        return image not in self.found and image not in self.look_alikes

    def _is_promising(self, candidate: Candidate) -> bool:
        return len(candidate.points) >= STRONG_HITS or self.tries[candidate.image] < MOST_WEAK_TRIES

    def _read(self, images: list[int], like: Sketch) -> None:
        packed = self.index.read([image for image in images if image not in self.sketches])
        self.sketches |= {image: Sketch.unpack(one, like.model) for image, one in packed.items()}
