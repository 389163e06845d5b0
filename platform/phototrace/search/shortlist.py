"""From an approximate index to the images worth verifying: those whose hits agree on one transformation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from phototrace.search.codes import Guesses, Probes, prefix_bits, read_poses
from phototrace.search.sketch import Packed, Sketch

MOST_HITS_VOTING = 48
MOST_IMAGES_VOTING = 600
SLACK_PIXELS = 4
CHANCE_EVIDENCE = 10
AGREEMENT_EVIDENCE = 3


class Index(Protocol):
    """A collection, as a search sees it. Images are known by number."""

    @property
    def images(self) -> int: ...

    def look_up(self, probes: Probes) -> np.ndarray:
        """(n, 4) integers: the probe's position, the image, and the posting's pose and code."""

    def nearest(self, vector: np.ndarray) -> Sequence[int]:
        """The few images that look most like this as a whole."""

    def read(self, images: Sequence[int]) -> dict[int, Packed]: ...


@dataclass(frozen=True)
class Candidate:
    image: int
    points: np.ndarray
    """The searching sketch's keypoints whose hits agree."""
    votes: float


def shortlist(index: Index, sketch: Sketch, chosen: np.ndarray, probes: int) -> list[Candidate]:
    """Candidates for the `chosen` keypoints, likeliest first."""
    guesses = Guesses(sketch.table[chosen], sketch.model, prefix_bits(index.images), probes)
    asked, images, poses, codes = index.look_up(guesses.probes).T
    points, found = chosen[guesses.points[asked]], read_poses(poses)
    # A keypoint that hits many images says little about each.
    weights = np.maximum(guesses.evidence(asked, codes) - np.log(np.bincount(points)[points]) - CHANCE_EVIDENCE, 1)
    mirrored = guesses.left_handed[asked] != found.left_handed
    places, frames = sketch.keypoints.points[points] @ (1, 1j), sketch.keypoints.frames[points]
    here = np.where(mirrored, -places.conj(), places)
    turns = found.frames / np.where(mirrored, -frames.conj(), frames)
    candidates = []
    for hits in _by_image(images, weights):
        if len(hits) > 1:
            hits = hits[_consensus(here[hits], found.places[hits], turns[hits], mirrored[hits], weights[hits])]
        votes = weights[hits].sum() + AGREEMENT_EVIDENCE * (len(hits) - 1)
        candidates.append(Candidate(int(images[hits[0]]), points[hits], float(votes)))
    return sorted(candidates, key=lambda one: (-one.votes, one.image))


def _by_image(images: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """The best hits of each of the images that were hit best."""
    order = np.lexsort((-weights, images))
    _, starts, counts = np.unique(images[order], return_index=True, return_counts=True)
    for at in np.argsort(-np.add.reduceat(weights[order], starts), kind="stable")[:MOST_IMAGES_VOTING]:
        yield order[starts[at] : starts[at] + min(counts[at], MOST_HITS_VOTING)]


def _consensus(
    here: np.ndarray, there: np.ndarray, turns: np.ndarray, mirrored: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each hit implies a turn, a scale and a shift. Returns the one that predicts most others, and those."""
    step_here, step_there = here - here[:, None], there - there[:, None]
    apart = (np.abs(step_here) > SLACK_PIXELS) & (np.abs(step_there) > SLACK_PIXELS)
    agree = np.abs(step_there - turns[:, None] * step_here) < 0.2 * np.abs(step_there) + SLACK_PIXELS
    agree &= apart & (np.abs(turns / turns[:, None] - 1) < 0.35) & (mirrored == mirrored[:, None])
    np.fill_diagonal(agree, True)
    return np.flatnonzero(agree[(agree @ weights).argmax()])
