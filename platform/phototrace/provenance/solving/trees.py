"""One family's tree of edits, and how sure each link in it is."""

from collections.abc import Mapping

import networkx as nx
import numpy as np

Ends = tuple[int, int]
SCORE_RANGE = 25
"""A rival this far below the best, in log weight, is as good as ruled out. Any wider and the inverse loses digits."""
WORTH_TRYING = 1e-3
BEYOND_RIVALS = 0.75


def link_probabilities(scores: Mapping[Ends, float], roots: Mapping[int, float]) -> dict[Ends, float]:
    """The share of all rooted trees that hold each link, a tree counting as the exponential of its summed scores.

    By the matrix-tree theorem that takes one matrix inverse. Links must come both ways and connect `roots`.
    """
    row = {image: at for at, image in enumerate(roots)}
    sources, targets = np.array([(row[source], row[target]) for source, target in scores]).T
    logs = np.full((len(row) + 1, len(row)), -np.inf)
    logs[sources, targets], logs[-1] = list(scores.values()), list(roots.values())
    weights = np.where(np.isfinite(logs), np.exp(np.maximum(logs - logs.max(0), -SCORE_RANGE)), 0)
    laplacian = np.diag(weights[:-1].sum(0)) - weights[:-1]
    laplacian[0] = weights[-1]
    sensitivity = np.linalg.inv(laplacian).T
    sensitivity[0] = 0
    shares = weights[sources, targets] * (sensitivity[targets, targets] - sensitivity[sources, targets])
    return dict(zip(scores, np.clip(shares, 1e-12, 1).tolist(), strict=True))


def best_tree(probabilities: Mapping[Ends, float]) -> list[Ends]:
    """The tree with the most links expected to be right, counting a link and its direction alike."""
    plain = sorted(ends for ends, ahead in probabilities.items() if ahead > BEYOND_RIVALS)
    if len(plain) == len({target for _, target in probabilities}) - 1 and nx.is_arborescence(nx.DiGraph(plain)):
        return plain
    graph = nx.DiGraph()
    for (source, target), ahead in probabilities.items():
        either = ahead + probabilities[target, source]
        if either > WORTH_TRYING:
            graph.add_edge(source, target, weight=3 + ahead + either)
    return sorted(nx.maximum_branching(graph).edges)
