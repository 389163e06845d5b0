"""Folding a viral picture's near-copies under one leader as they are indexed.

Thousands of them would fill every look-up that they share with their sources, and hide those. So only the leader stays
in the indexes, and a search costs the same however many there are.
"""

from collections.abc import Iterable
from itertools import compress

import numpy as np
from threadpoolctl import threadpool_limits

from phototrace.parallel import map_threads
from phototrace.retrieval.likeness import is_near_copy
from phototrace.retrieval.results import CROWD
from phototrace.retrieval.sketch import Sketch
from phototrace_db import collection_groups as groups
from phototrace_db.collection_index import PostgresIndex
from phototrace_db.collections import CollectionWriter

IMAGES_A_STEP = 64
MIN_COSINE = 0.75
LEADERS_TRIED = 3
SAMPLE, MOST_TRIED = 4, 2 * CROWD
RECENT = 1000
"""So many images are also compared exactly: an HNSW graph falls apart among vectors that are nearly equal."""


def fold_next(writer: CollectionWriter) -> tuple[int, int]:
    """Looks at the next few images that have not been looked at. Returns how many, and how many it folded."""
    if not (fresh := groups.next_to_fold(writer.session, writer.collection, IMAGES_A_STEP)):
        return 0, 0
    with threadpool_limits(1, "blas"):
        leader_of = _Folding(writer).fold(fresh)
    groups.fold(writer.session, writer.collection, leader_of, writer.model)
    writer.collection.folded_to = max(fresh)
    return len(fresh), len(leader_of)


class _Folding:
    def __init__(self, writer: CollectionWriter) -> None:
        self.session, self.model = writer.session, writer.model
        self.index = PostgresIndex(writer.session, writer.collection)
        self.leaders = groups.leaders(writer.session, writer.collection)
        self.recent = groups.last_unfolded(writer.session, writer.collection, RECENT)
        self.leader_of: dict[int, int] = {}
        self.sketches: dict[int, Sketch] = {}

    def fold(self, fresh: groups.Vectors) -> dict[int, int]:
        self._join(fresh, self.leaders)
        recent = self.recent | fresh
        ids, vectors = np.array(list(recent)), np.array(list(recent.values()))
        for image, near in groups.neighbours(self.session, self._free(fresh), MOST_TRIED, MIN_COSINE).items():
            cosines = vectors @ fresh[image]
            exact = ids[np.argsort(-cosines)[: np.count_nonzero(cosines >= MIN_COSINE)]].tolist()
            others = self._free(one for one in dict.fromkeys(exact + near) if one != image)[:MOST_TRIED]
            if self._free([image]) and (crowd := self._crowd(image, others)):
                leader = groups.largest(self.session, crowd)
                self.leader_of |= {member: leader for member in crowd if member != leader}
                self.leaders[leader] = fresh[image]
                self._join(recent, {leader: fresh[image]})
        return self.leader_of

    def _join(self, fresh: groups.Vectors, leaders: groups.Vectors) -> None:
        if not leaders or not (images := self._free(fresh)):
            return
        cosines, ids = np.array([fresh[one] for one in images]) @ np.array(list(leaders.values())).T, list(leaders)
        for rank in np.argsort(-cosines, axis=1).T[:LEADERS_TRIED]:
            near = [(one, ids[at]) for one, at, row in zip(images, rank, cosines, strict=True) if row[at] >= MIN_COSINE]
            self.leader_of |= dict(self._near_copies([pair for pair in near if pair[0] not in self.leader_of]))

    def _crowd(self, image: int, near: list[int]) -> list[int]:
        """Empty unless enough of these are its near-copies. A sample comes first, since mere look-alikes are common."""
        pairs = [(other, image) for other in near]
        if len(near) < CROWD - 1 or len(found := self._near_copies(pairs[:SAMPLE])) < SAMPLE / 2:
            return []
        crowd = [image, *(other for other, _ in found + self._near_copies(pairs[SAMPLE:]))]
        return crowd if len(crowd) >= CROWD else []

    def _near_copies(self, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        if unread := list({image for pair in pairs for image in pair} - self.sketches.keys()):
            self.sketches |= {image: Sketch.unpack(one, self.model) for image, one in self.index.read(unread).items()}
        verdicts = map_threads(lambda pair: is_near_copy(*(self.sketches[image] for image in pair)), pairs)
        return list(compress(pairs, verdicts))

    def _free(self, images: Iterable[int]) -> list[int]:
        return [image for image in images if image not in self.leader_of and image not in self.leaders]
