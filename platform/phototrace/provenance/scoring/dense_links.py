"""A second, dearer look at the images that keypoints left apart."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np

from phototrace.matching.pyramid import Pyramid
from phototrace.matching.verify_dense import DenseMatch, verify_dense
from phototrace.parallel import map_threads
from phototrace.progress import Progress
from phototrace.provenance.comparing.compare import Comparison, Pairing, carry, compare
from phototrace.provenance.scoring.content import Content
from phototrace.provenance.scoring.relations import as_redrawn
from phototrace.provenance.scoring.scorer import Scores
from phototrace.traces.heatmaps import PATCHES

EVERY_IMAGE_UP_TO = 9
"""In a larger case, one image stands for each cluster."""
NEIGHBOURS = 6
PATCHES_IN_ALL, FEWEST_PATCHES = 12 * PATCHES, 144

type Dense = dict[frozenset[int], DenseMatch]


def compare_densely(
    pyramids: list[Pyramid],
    comparisons: list[Comparison],
    scores: Sequence[Scores],
    content: Content,
    progress: Progress,
) -> tuple[list[Comparison], Dense]:
    """The comparisons, with those of each densely matched pair added or replaced; and what each such match showed."""
    pairs = _pairs_apart(len(pyramids), comparisons, scores, content)

    def look(pair: tuple[int, int]) -> tuple[DenseMatch, tuple[Comparison, Comparison]] | None:
        source, target = pair
        match = verify_dense(
            pyramids[source], pyramids[target], content.descriptors[source], content.descriptors[target]
        )
        both = match and _compared(pyramids, *pair, match)
        return (match, both) if match and both else None

    found = zip(pairs, map_threads(look, pairs, "Matching content", progress), strict=True)
    matched = {frozenset(pair): one for pair, one in found if one}
    kept = [one for one in comparisons if frozenset((one.source, one.target)) not in matched]
    added = [one for _, both in matched.values() for one in both]
    return kept + added, {pair: match for pair, (match, _) in matched.items()}


def with_dense_match(scores: Scores, back: Scores, match: DenseMatch) -> Scores:
    """The scorer reads pixels, and finds little in such a pair. It is heeded only if it finds an exposure bracket."""
    nothing = replace(scores, same_photo=0, same_scene=0, common_source=0, donated=0, donor=0)
    if match.kind == "same scene":
        return replace(nothing, same_scene=match.confidence)
    if match.kind == "redrawn":
        return scores if scores.same_scene > 0.5 else as_redrawn(nothing, match.confidence)
    donated = match.confidence * min(1, (scores.donated + 0.2) / (back.donated + 0.2))
    return replace(nothing, donated=donated, donor=donated)


def _pairs_apart(
    count: int, comparisons: list[Comparison], scores: Sequence[Scores], content: Content
) -> list[tuple[int, int]]:
    joined = nx.empty_graph(count)
    joined.add_edges_from(
        (one.source, one.target) for one, odds in zip(comparisons, scores, strict=True) if odds.related
    )
    clusters = [sorted(members) for members in nx.connected_components(joined)]
    if count > EVERY_IMAGE_UP_TO:
        roots = {one.target: odds.root for one, odds in zip(comparisons, scores, strict=True)}
        clusters = [[max(members, key=lambda at: roots.get(at, 0))] for members in clusters]
    images = [at for members in clusters for at in members]
    if len(clusters) < 2 or not content.look_at(
        images, min(PATCHES, max(FEWEST_PATCHES, PATCHES_IN_ALL // len(images)))
    ):
        return []
    means = np.stack([content.descriptors[members[0]].mean((0, 1)) for members in clusters])
    nearest = np.argsort(-means @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T, kind="stable")
    near = {
        (min(a, b), max(a, b)) for a, row in enumerate(nearest[:, : NEIGHBOURS + 1].tolist()) for b in row if a != b
    }
    return [pair for a, b in sorted(near) for pair in product(clusters[a], clusters[b])]


def _compared(
    pyramids: list[Pyramid], source: int, target: int, match: DenseMatch
) -> tuple[Comparison, Comparison] | None:
    if match.kind == "redrawn":
        return compare(pyramids, Pairing(source, target, match.homography))
    piece = pyramids[target].outline_of(match.points)
    both = compare(pyramids, Pairing(source, target, match.homography, piece))
    if both is None:
        return None
    # A recoloured piece agrees only in patches, so what is shared is taken from the match.
    ahead, back = both if both[0].target == target else both[::-1]
    in_source = carry(piece, pyramids[target], pyramids[source], back.homography)
    return replace(ahead, shared=piece), replace(back, shared=in_source)
