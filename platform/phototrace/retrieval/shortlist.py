"""From an approximate index to the images worth verifying: those whose hits agree on one transformation."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from phototrace.retrieval.codes import Guesses, Probes, prefix_bits, read_poses
from phototrace.retrieval.sketch import Packed, Sketch

MOST_HITS_VOTING = 40
SLACK_PIXELS = 4
CHANCE_EVIDENCE = 7
AGREEMENT_EVIDENCE = 3
SAME_LAYOUT = 0.9


class SearchIndex(Protocol):
    """A collection, as a search sees it. Images are known by number."""

    @property
    def images(self) -> int: ...

    def look_up(self, probes: Probes) -> np.ndarray:
        """(n, 4) integers: the probe's position, the image, and the posting's pose and code."""

    def nearest(self, vector: np.ndarray, cosine: float = SAME_LAYOUT) -> Sequence[int]:
        """The few images that look most like this as a whole, with at least this cosine."""

    def read(self, images: Sequence[int]) -> dict[int, Packed]: ...


@dataclass(frozen=True)
class Shortlisted:
    image: int
    points: np.ndarray
    """The searching sketch's keypoints whose hits agree."""


class _Hits(NamedTuple):
    """Places and turns are complex. `here` is in the searching view, mirrored where the hit is."""

    images: np.ndarray
    points: np.ndarray
    weights: np.ndarray
    mirrored: np.ndarray
    here: np.ndarray
    there: np.ndarray
    turns: np.ndarray

    def take(self, chosen: np.ndarray) -> _Hits:
        return _Hits(*(column[chosen] for column in self))


def shortlist(
    index: SearchIndex, sketch: Sketch, chosen: np.ndarray, probes: int, known: Collection[int]
) -> Iterator[Shortlisted]:
    """Candidates for the `chosen` keypoints, likeliest first, apart from the images already `known`."""
    hits = _look_up(index, sketch, chosen, probes)
    hits = _best_of_each_image(hits.take(~np.isin(hits.images, list(known))))
    leaders, followers = _agreeing_pairs(hits)
    votes = np.bincount(leaders, hits.weights[followers] + AGREEMENT_EVIDENCE, len(hits.images))
    ranked = np.argsort(-votes, kind="stable")
    for leader in ranked[np.sort(np.unique(hits.images[ranked], return_index=True)[1])]:
        start, end = np.searchsorted(leaders, (leader, leader + 1))
        yield Shortlisted(int(hits.images[leader]), hits.points[followers[start:end]])


def _look_up(index: SearchIndex, sketch: Sketch, chosen: np.ndarray, probes: int) -> _Hits:
    guesses = Guesses(sketch.table[chosen], sketch.model, prefix_bits(index.images), probes)
    asked, images, poses, codes = index.look_up(guesses.probes).T
    points, found = chosen[guesses.points[asked]], read_poses(poses)
    # A keypoint that hits many images says little about each.
    weights = np.maximum(guesses.evidence(asked, codes) - np.log(np.bincount(points)[points]) - CHANCE_EVIDENCE, 1)
    mirrored = guesses.left_handed[asked] != found.left_handed
    here, frames = (
        np.where(mirrored, -values[points].conj(), values[points])
        for values in (sketch.keypoints.points @ (1, 1j), sketch.keypoints.frames)
    )
    return _Hits(images, points, weights, mirrored, here, found.places, found.frames / frames)


def _best_of_each_image(hits: _Hits) -> _Hits:
    """In order of image."""
    hits = hits.take(np.lexsort((-hits.weights, hits.images)))
    return hits.take(np.arange(len(hits.images)) - np.searchsorted(hits.images, hits.images) < MOST_HITS_VOTING)


def _agreeing_pairs(hits: _Hits) -> tuple[np.ndarray, np.ndarray]:
    """Each hit implies a turn, a scale and a shift. Pairs it with itself and the image's hits that it predicts."""
    starts, ends = (np.searchsorted(hits.images, hits.images, side) for side in ("left", "right"))
    counts = ends - starts
    a = np.repeat(np.arange(len(counts)), counts)
    b = np.arange(len(a)) - np.repeat(np.cumsum(counts) - counts - starts, counts)
    alike = (hits.mirrored[a] == hits.mirrored[b]) & (np.abs(hits.turns[b] / hits.turns[a] - 1) < 0.35)
    a, b = a[alike], b[alike]
    step_here, step_there = hits.here[b] - hits.here[a], hits.there[b] - hits.there[a]
    apart = np.minimum(np.abs(step_here), np.abs(step_there)) > SLACK_PIXELS
    predicted = np.abs(step_there - hits.turns[a] * step_here) < 0.2 * np.abs(step_there) + SLACK_PIXELS
    agree = (apart & predicted) | (a == b)
    return a[agree], b[agree]
