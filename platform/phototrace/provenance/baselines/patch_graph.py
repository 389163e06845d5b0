"""The paper's graph construction, for any patch descriptor: mutual-best matches, mean L2 distance, Kruskal."""

from collections.abc import Callable, Sequence
from itertools import combinations

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from phototrace.models.embedder import Vectors
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.provenance.graph import Link

SOFTNESS = 0.07
"""In `soft_distance`, a match that is this much further counts 1/e as much. Chosen on `synth cases`."""


def mutual_best(first: Vectors, second: Vectors) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of `first` and of `second` that are each other's nearest. Vectors must have length one."""
    similarity = first @ second.T
    nearest = similarity.argmax(axis=1)
    rows = np.flatnonzero(similarity[np.arange(len(first)), nearest] >= similarity.max(axis=0)[nearest])
    columns, once = np.unique(nearest[rows], return_index=True)
    return rows[once], columns


def patch_distance(first: Vectors, second: Vectors) -> float:
    """The mean L2 distance over mutual-best matches, from 0 to 2."""
    return float(_match_distances(first, second).mean())


def soft_distance(first: Vectors, second: Vectors) -> float:
    """A soft minimum over mutual-best matches, which grows with the share of patches that have no close match.

    In a mean, chance matches drown the few close ones of a pasted piece, and a patch that is lost costs nothing.
    """
    closeness = np.exp(-_match_distances(first, second) / SOFTNESS).sum()
    return max(0.0, float(-SOFTNESS * np.log(closeness / np.sqrt(len(first) * len(second)))))


def _match_distances(first: Vectors, second: Vectors) -> NDArray[np.float32]:
    rows, columns = mutual_best(first, second)
    return np.linalg.norm(first[rows] - second[columns], axis=1)


def kruskal(weights: dict[tuple[int, int], float], confidence: Callable[[float], float]) -> list[Link]:
    """The minimum spanning forest of the weighted pairs, as undirected links."""
    graph = nx.Graph()
    graph.add_weighted_edges_from((*pair, weight) for pair, weight in weights.items())
    edges = nx.minimum_spanning_edges(graph, algorithm="kruskal")
    return [Link(source=min(a, b), target=max(a, b), confidence=confidence(edge["weight"])) for a, b, edge in edges]


def link_by_patches(
    descriptors: Sequence[Vectors],
    progress: Progress = silent,
    distance: Callable[[Vectors, Vectors], float] = patch_distance,
) -> list[Link]:
    """A spanning tree over images, given each one's unit-length patch descriptors."""
    pairs = list(combinations(range(len(descriptors)), 2))
    distances = map_threads(
        lambda pair: distance(descriptors[pair[0]], descriptors[pair[1]]), pairs, "Comparing images", progress
    )
    return kruskal(dict(zip(pairs, distances, strict=True)), lambda apart: max(0.0, 1 - apart))
