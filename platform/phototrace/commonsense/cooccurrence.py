"""How often two things occur together in the Normal Rules, against how often chance would put them together.

A pair of rare things is expected so seldom that its absence says nothing. Two common things that never meet are odd.
Each word borrows the counts of words like it, so that a gazelle is judged by what is known of antelopes and zebras.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from phototrace.commonsense.kinds import kinds_of, members

MAX_THINGS = 4000
NEIGHBOURS = 20
SPREAD = 0.1
"""A neighbour's weight falls by a factor of e for each such step down in similarity."""
KIND_BONUS = 0.4
"""Being of the same kinds closes this share of the gap to full similarity."""
PRIOR = 1.0
TOLERANCE = 3
"""Everyday pairs, such as a bottle in a kitchen, can be written down this many times less often than by chance."""
CHUNK = 2000

Embed = Callable[[Sequence[str]], NDArray]
Pair = tuple[str, str]


@dataclass(frozen=True)
class PairCount:
    seen: float
    expected: float

    @property
    def oddness(self) -> float:
        """Below zero for an ordinary pair, near zero where too little is known, and above zero for an odd one."""
        return float(np.log((self.expected + PRIOR) / (TOLERANCE * self.seen + PRIOR)))


class Cooccurrences:
    def __init__(self, pairs: Sequence[tuple[str, str, int]], embed: Embed) -> None:
        self.things = sorted({thing for first, second, _ in pairs for thing in (first, second)})
        self.embed = embed
        if not pairs:
            return
        at = {thing: n for n, thing in enumerate(self.things)}
        rows, columns, weights = np.array([(at[first], at[second], weight) for first, second, weight in pairs]).T
        half = sparse.csr_array((weights.astype(float), (rows, columns)), shape=(len(at), len(at)))
        self.counts = half + half.T
        self.totals = self.counts.sum(axis=1)
        self.vectors, self.kinds = embed(self.things).astype(np.float32), _kind_vectors(self.things)

    def count(self, pairs: Sequence[Pair]) -> list[PairCount]:
        if not self.things:
            return [PairCount(0, 0)] * len(pairs)
        return [one for at in range(0, len(pairs), CHUNK) for one in self._count(pairs[at : at + CHUNK])]

    def _count(self, pairs: Sequence[Pair]) -> list[PairCount]:
        words, ends = np.unique(np.array(pairs), return_inverse=True)
        first, second = ends.reshape(-1, 2).T
        weights = self._weights(words.tolist())
        seen = ((weights @ self.counts) @ weights.T).toarray()[first, second]
        totals = weights @ self.totals
        expected = totals[first] * totals[second] / self.totals.sum()
        return [PairCount(*values) for values in zip(seen.tolist(), expected.tolist(), strict=True)]

    def neighbours(self, word: str, count: int) -> list[str]:
        """The known things that count most for this word, starting with itself if it is known."""
        if not self.things:
            return []
        weights = self._weights([word]).toarray()[0]
        ranked = [self.things[n] for n in np.argsort(-weights * self.totals)[:count] if weights[n]]
        return list(dict.fromkeys([word] * (word in self.things) + ranked))[:count]

    def _weights(self, words: Sequence[str]) -> sparse.csr_array:
        """[words, things]"""
        similarity = self.embed(words).astype(np.float32) @ self.vectors.T
        similarity += (1 - similarity) * KIND_BONUS * (_kind_vectors(words) @ self.kinds.T)
        kept = min(NEIGHBOURS, len(self.things))
        nearest = np.argpartition(-similarity, kept - 1, axis=1)[:, :kept]
        weights = np.exp((np.take_along_axis(similarity, nearest, axis=1) - 1) / SPREAD)
        starts = np.arange(len(words) + 1) * kept
        return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), shape=similarity.shape)


def _kind_vectors(words: Sequence[str]) -> NDArray:
    """Unit rows in which a narrow kind weighs more than a broad one, or zeros for a word of no kind."""
    at = {kind: n for n, kind in enumerate(members())}
    vectors = np.zeros((len(words), len(at)), np.float32)
    for row, word in enumerate(words):
        for kind in kinds_of(word):
            vectors[row, at[kind]] = len(members()[kind]) ** -0.5
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
