"""The search itself: shortlist, verify, and search again from whatever each find adds."""

import heapq
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np

from phototrace.provenance.keypoints import Keypoints, similarities
from phototrace.search.results import Relation
from phototrace.search.shortlist import Candidate, Index, shortlist
from phototrace.search.sketch import Sketch
from phototrace.search.verify import Verdict, verify, verify_whole

STRONG_HITS = 3
MOST_WEAK_TRIES = 2
MIN_NEW_POINTS = 4
READ_AT_ONCE = 6
SAME_POINT = 0.93
MOST_REMEMBERED = 20
MOST_PASSED_OVER = 300

_AFTER_PART: dict[Relation, Relation] = {"version": "part", "part": "distant", "distant": "distant"}


@dataclass(frozen=True)
class Depth:
    probes_each: int
    most_probes: int
    misses: int
    """Candidates that may prove unrelated before the rest are passed over."""
    fewest_hits: int


FIRST = Depth(probes_each=8, most_probes=6000, misses=10, fewest_hits=1)
CLOSER = Depth(probes_each=32, most_probes=2500, misses=5, fewest_hits=1)
"""For what may have been pasted in: few keypoints, and each counts."""
QUICK = Depth(probes_each=5, most_probes=1500, misses=2, fewest_hits=2)
CLOSER_LOOKS = 6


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
    search, points = _Search(index, most), query.keypoints.points
    search.by_keypoints(query, np.arange(len(points)), FIRST)
    search.by_whole(query)
    changed = [one.verdict.contradicts_ours(points) for one in search.found.values() if one.relation == "version"]
    search.again(query, np.any(changed, 0), CLOSER)
    looks = 0
    while search.leads and len(search.found) < most:
        lead = search.found[heapq.heappop(search.leads)[1]]
        points = lead.sketch.keypoints.points
        if lead.verdict.kind == "version" and looks < CLOSER_LOOKS:
            looks += search.again(lead.sketch, lead.verdict.contradicts_theirs(points), CLOSER, lead)
        search.again(lead.sketch, ~lead.verdict.holds_theirs(points), QUICK, lead)
    return sorted(search.found.values(), key=lambda one: (-one.score, one.image))


class _Search:
    def __init__(self, index: Index, most: int) -> None:
        self.index, self.most = index, most
        self.found: dict[int, Relative] = {}
        self.leads: list[tuple[float, int]] = []
        self.tries: Counter[int] = Counter()
        self.sketches: dict[int, Sketch] = {}
        self.searched: list[tuple[Depth, Keypoints]] = []

    def again(self, sketch: Sketch, wanted: np.ndarray, depth: Depth, via: Relative | None = None) -> bool:
        """Search from the `wanted` keypoints, unless nearly all have been searched for in another version."""
        chosen = np.flatnonzero(wanted)
        for earlier, keypoints in self.searched[-MOST_REMEMBERED:]:
            if earlier.probes_each >= depth.probes_each:
                chosen = chosen[similarities(sketch.keypoints[chosen], keypoints).max(1) < SAME_POINT]
        if len(chosen) < MIN_NEW_POINTS:
            return False
        self.searched.append((depth, sketch.keypoints[chosen]))
        self.by_keypoints(sketch, chosen, depth, via)
        return True

    def by_keypoints(self, sketch: Sketch, chosen: np.ndarray, depth: Depth, via: Relative | None = None) -> None:
        usable, misses = np.ones(len(sketch.table), bool), 0

        def promising(candidate: Candidate) -> bool:
            needed = depth.fewest_hits if self.tries[candidate.image] < MOST_WEAK_TRIES else STRONG_HITS
            return np.count_nonzero(usable[candidate.points]) >= max(needed, len(candidate.points) / 2)

        probes = min(depth.most_probes, depth.probes_each * len(chosen))
        candidates = filter(
            promising, islice(shortlist(self.index, sketch, chosen, probes, self.found), self.most + MOST_PASSED_OVER)
        )
        while batch := list(islice(candidates, READ_AT_ONCE)):
            self._read([one.image for one in batch], sketch)
            for candidate in filter(promising, batch):
                misses += not self._try(sketch, candidate, usable, via)
                if misses >= depth.misses or len(self.found) >= self.most:
                    return

    def by_whole(self, query: Sketch) -> None:
        nearest = [image for mirrored in (False, True) for image in self.index.nearest(query.vector(mirrored))]
        images = [image for image in dict.fromkeys(nearest) if image not in self.found]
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
        elif verdict.related:
            self._accept(candidate.image, verdict, via)
        return verdict.related

    def _accept(self, image: int, verdict: Verdict, via: Relative | None) -> None:
        score, relation = (via.score, via.relation) if via else (1.0, "version")
        relation = _AFTER_PART[relation] if verdict.kind == "part" else relation
        self.found[image] = Relative(image, self.sketches[image], score * verdict.strength, relation, via, verdict)
        heapq.heappush(self.leads, (-self.found[image].score, image))

    def _read(self, images: list[int], like: Sketch) -> None:
        if unread := [image for image in images if image not in self.sketches]:
            self.sketches |= {image: Sketch.unpack(one, like.model) for image, one in self.index.read(unread).items()}
