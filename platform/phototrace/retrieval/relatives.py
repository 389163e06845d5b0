"""The search itself: shortlist, verify, and search again from whatever each find adds."""

import heapq
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from phototrace.matching.keypoints import Keypoints, similarities
from phototrace.matching.verify import Verification, verify, verify_whole
from phototrace.retrieval.changes import ChangedAreas
from phototrace.retrieval.likeness import by_panels, verify_redrawn
from phototrace.retrieval.results import Relation
from phototrace.retrieval.shortlist import SAME_LAYOUT, SearchIndex, Shortlisted, shortlist
from phototrace.retrieval.sketch import Sketch

STRONG_HITS = 3
MOST_WEAK_TRIES = 2
MIN_NEW_POINTS = 60
MIN_CLOSER_POINTS = 6
SAME_POINT = 0.93
MOST_REMEMBERED = 20
MOST_PASSED_OVER = 300
USUAL_IMAGES = 5000
LIKE_LAYOUT = 0.5
MERE_COPY = 0.9
"""While all finds agree with the query over this share, the search looks harder, and for negatives and redrawings."""

type Judge = Callable[[Sketch, Sketch], Verification | None]

_AFTER_PART: dict[Relation, Relation] = {"version": "part", "part": "distant", "distant": "distant"}


@dataclass(frozen=True)
class Depth:
    probes_each: int
    most_probes: int
    misses: int
    """Candidates that may prove unrelated before the rest are passed over."""
    growth: float = 0
    """Prefixes lengthen with the collection, so a small piece needs more guesses: its size to this power."""

    def probes(self, keypoints: int, images: int) -> int:
        return round(min(self.most_probes, self.probes_each * keypoints) * max(1, images / USUAL_IMAGES) ** self.growth)


FIRST = Depth(probes_each=4, most_probes=2400, misses=4)
DEEPER = Depth(probes_each=12, most_probes=6000, misses=6)
QUICK = Depth(probes_each=4, most_probes=1000, misses=1)
CLOSER = {
    "query": Depth(probes_each=32, most_probes=1800, misses=4, growth=0.2),
    "finds": Depth(probes_each=16, most_probes=800, misses=2, growth=0.27),
}
"""For what may have been pasted in: few keypoints, and each counts."""
CLOSER_LOOKS = {"query": 3, "finds": 2}
MIN_CHANGED_POINTS = {"query": 4, "finds": 14}
"""An area that holds fewer of the sketch's keypoints is flat: a blur, a fill or a border."""


@dataclass(frozen=True, eq=False)
class Relative:
    image: int
    sketch: Sketch
    score: float
    relation: Relation
    """To the query."""
    via: Relative | None
    """What found it, unless the query did."""
    verdict: Verification
    """Against what found it."""


def find_relatives(index: SearchIndex, query: Sketch, most: int) -> list[Relative]:
    """Best first. The search ends once it has `most`."""
    search = _Search(index, most)
    with threadpool_limits(1, "blas"):  # The products are small, and idle BLAS threads spin on Postgres's core.
        _follow(search, query)
    return sorted(search.found.values(), key=lambda one: (-one.score, one.image))


def _follow(search: _Search, query: Sketch) -> None:
    everywhere = np.arange(len(query.table))
    search.by_keypoints(query, everywhere, FIRST)
    for mirrored in (False, True):
        search.by_whole(query, verify_whole, mirrored=mirrored)
    if all(one.verdict.overlap.agreeing_share > MERE_COPY for one in search.found.values()):
        search.by_keypoints(query, everywhere, DEEPER)
        search.by_whole(replace(query, picture=255 - query.view), verify_whole)
        search.by_whole(query, verify_redrawn, LIKE_LAYOUT)
    if versions := [one.verdict for one in search.found.values() if one.relation == "version"]:
        search.by_changes(query, [one.changed_in_ours(query.size) for one in versions], None)
    while search.leads and len(search.found) < search.most:
        lead = search.found[heapq.heappop(search.leads)[1]]
        search.by_news(lead)
        if lead.verdict.kind == "version" and search.looks_left["finds"]:
            search.by_changes(lead.sketch, [lead.verdict.changed_in_theirs(lead.sketch.size)], lead)


class _Search:
    def __init__(self, index: SearchIndex, most: int) -> None:
        self.index, self.most = index, most
        self.found: dict[int, Relative] = {}
        self.leads: list[tuple[float, int]] = []
        self.tries: Counter[int] = Counter()
        self.sketches: dict[int, Sketch] = {}
        self.searched: deque[Keypoints] = deque(maxlen=MOST_REMEMBERED)
        self.changes, self.looks_left = ChangedAreas(), dict(CLOSER_LOOKS)

    def by_news(self, lead: Relative) -> None:
        """Search from what the lead shows and nothing searched for so far did."""
        keypoints = lead.sketch.keypoints
        chosen = np.flatnonzero(~lead.verdict.holds_theirs(keypoints.points))
        for earlier in self.searched:
            chosen = chosen[similarities(keypoints[chosen], earlier).max(1) < SAME_POINT]
        if len(chosen) >= MIN_NEW_POINTS:
            self.searched.append(keypoints[chosen])
            self.by_keypoints(lead.sketch, chosen, QUICK, lead)

    def by_changes(self, sketch: Sketch, changed: list[np.ndarray], via: Relative | None) -> None:
        whose = "finds" if via else "query"
        x, y = np.minimum(sketch.keypoints.points.astype(int), np.subtract(sketch.size, 1)).T
        areas = self.changes.new(sketch.view, changed)
        detailed = (mask for mask in areas if mask[y, x].sum() >= MIN_CHANGED_POINTS[whose])
        for mask in islice(detailed, self.looks_left[whose]):
            if len((closer := sketch.closer(mask)).table) >= MIN_CLOSER_POINTS:
                self.looks_left[whose] -= 1
                self.by_keypoints(closer, np.arange(len(closer.table)), CLOSER[whose], via)

    def by_keypoints(self, sketch: Sketch, chosen: np.ndarray, depth: Depth, via: Relative | None = None) -> None:
        if len(self.found) >= self.most or not len(chosen):
            return
        usable, misses = np.ones(len(sketch.table), bool), 0
        promising = partial(self._is_promising, usable=usable)
        listed = shortlist(self.index, sketch, chosen, depth.probes(len(chosen), self.index.images), self.found)
        candidates = filter(promising, islice(listed, self.most + MOST_PASSED_OVER))
        while batch := list(islice(candidates, depth.misses - misses)):
            self._read([one.image for one in batch], sketch)
            for candidate in filter(promising, batch):
                misses += not self._try(sketch, candidate, usable, via)
                if misses >= depth.misses or len(self.found) >= self.most:
                    return

    def by_whole(self, query: Sketch, judge: Judge, cosine: float = SAME_LAYOUT, mirrored: bool = False) -> None:
        images = [image for image in self.index.nearest(query.vector(mirrored), cosine) if image not in self.found]
        self._read(images, query)
        for image in images:
            if image in self.sketches and (verdict := judge(query, self.sketches[image])):
                self._accept(image, verdict, None)

    def _is_promising(self, candidate: Shortlisted, usable: np.ndarray) -> bool:
        needed = 1 if self.tries[candidate.image] < MOST_WEAK_TRIES else STRONG_HITS
        beyond_graphics = min(len(candidate.points) / 2, 2 * STRONG_HITS)
        return int(np.count_nonzero(usable[candidate.points])) >= max(needed, beyond_graphics)

    def _try(self, sketch: Sketch, candidate: Shortlisted, usable: np.ndarray, via: Relative | None) -> bool:
        """A graphic, once known, is struck from `usable`: a thousand strangers may carry the same logo."""
        self.tries[candidate.image] += 1
        theirs = self.sketches.get(candidate.image)  # A posting can outlast its image.
        if theirs is None or (verdict := verify(sketch, theirs, candidate.points, usable)) is None:
            return False
        verdict = by_panels(verdict, sketch, theirs)
        if verdict.kind == "graphic":
            usable &= ~verdict.holds_ours(sketch.keypoints.points)
        elif verdict.related:
            self._accept(candidate.image, verdict, via)
        return verdict.related

    def _accept(self, image: int, verdict: Verification, via: Relative | None) -> None:
        score, relation = (via.score, via.relation) if via else (1.0, "version")
        relation = _AFTER_PART[relation] if verdict.kind == "part" else relation
        self.found[image] = Relative(image, self.sketches[image], score * verdict.strength, relation, via, verdict)
        if verdict.sure:
            heapq.heappush(self.leads, (-self.found[image].score, image))

    def _read(self, images: list[int], like: Sketch) -> None:
        if unread := [image for image in images if image not in self.sketches]:
            self.sketches |= {image: Sketch.unpack(one, like.model) for image, one in self.index.read(unread).items()}
