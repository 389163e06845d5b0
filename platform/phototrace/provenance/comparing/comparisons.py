"""From photos to the comparisons that the scorer weighs: prepare, group, shortlist, compare, and look for donors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from phototrace.images import Photo
from phototrace.matching.pyramid import Features, Pyramid
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.provenance.comparing.compare import Comparison, Pairing, compare
from phototrace.provenance.comparing.donor_search import find_changed_parts, find_sources, overlap_of
from phototrace.provenance.comparing.grouping import Grouping, group_images
from phototrace.provenance.comparing.piece import PieceMatch
from phototrace.provenance.comparing.shortlist import Distances
from phototrace.provenance.links import Change

PLAINLY_FOUND = 0.8


def gather(photos: Sequence[Photo], progress: Progress = silent) -> tuple[list[Pyramid], list[Comparison]]:
    """Comparisons come in twos: each pair one way round, then the other."""
    with _libraries().limit(limits=1, user_api="blas"):  # The work is already spread over threads.
        pyramids = map_threads(Pyramid, photos, "Finding keypoints", progress)
        grouping = group_images(pyramids, progress)
        if grouping.negatives:
            pyramids = [
                Pyramid(one.photo, True) if at in grouping.negatives else one for at, one in enumerate(pyramids)
            ]
            grouping = group_images(pyramids, progress)
        comparisons, backbone = _compare_within_groups(pyramids, grouping, progress)
        parts = find_changed_parts([one for one in comparisons if frozenset((one.source, one.target)) in backbone])
        found = map_threads(lambda one: find_sources(pyramids, grouping, one), parts, "Looking for donors", progress)
        sources = sorted((source for some in found for source in some), key=lambda source: -source.correlation)
        partial = [source.pairing for source in sources if not source.is_clone] + grouping.contacts
        comparisons += _compare_all(pyramids, _new_pairs(partial, comparisons), progress)
    _note_pieces(comparisons, sources)
    return pyramids, comparisons


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _compare_within_groups(
    pyramids: list[Pyramid], grouping: Grouping, progress: Progress
) -> tuple[list[Comparison], set[frozenset[int]]]:
    """The comparisons, and the pairs that are likeliest to be links."""
    groups = [group for group in grouping.groups if len(group.to_frame) > 1]
    distances = {group: Distances(pyramids, group, grouping.centre(group)) for group in groups}
    pairings = [Pairing(a, b, group.between(a, b)) for group in groups for a, b in distances[group].shortlist()]
    comparisons = _compare_all(pyramids, pairings, progress)
    for comparison in comparisons:
        comparison.features.update(
            distances[grouping.group_of[comparison.target]].features(comparison.source, comparison.target)
        )
    return comparisons, {frozenset(pair) for one in distances.values() for pair in one.backbone()}


def _compare_all(pyramids: list[Pyramid], pairings: list[Pairing], progress: Progress) -> list[Comparison]:
    compared = map_threads(lambda pairing: compare(pyramids, pairing), pairings, "Comparing closely", progress)
    return [comparison for both in compared if both for comparison in both]


def _new_pairs(pairings: Iterable[Pairing], comparisons: list[Comparison]) -> list[Pairing]:
    done = {frozenset((comparison.source, comparison.target)) for comparison in comparisons}
    new: dict[frozenset[int], Pairing] = {}
    for pairing in pairings:
        new.setdefault(frozenset((pairing.source, pairing.target)), pairing)
    return [pairing for ends, pairing in new.items() if ends not in done]


def _note_pieces(comparisons: list[Comparison], sources: list[PieceMatch]) -> None:
    """Tell each comparison what the others found out about the same part of its target."""
    sources_of, changes_of = defaultdict(list), defaultdict(list)
    for source in sources:
        sources_of[source.change.image].append(source)
    for comparison in comparisons:
        if not comparison.partial and comparison.changed.any():
            changes_of[comparison.target].append(comparison)
    for comparison in comparisons:
        changes = [other for other in changes_of[comparison.target] if other is not comparison]
        comparison.features.update(_piece_features(comparison, sources_of[comparison.target], changes))
        for source in sources_of[comparison.target]:
            is_third = source.pairing.source != comparison.source
            if source.correlation > PLAINLY_FOUND and (source.is_clone or is_third):
                change: Change = "cloned" if source.is_clone else "added"
                comparison.origins[change] = comparison.origins.get(change, 0) | source.change.mask


def _piece_features(comparison: Comparison, sources: list[PieceMatch], changes: list[Comparison]) -> Features:
    def explained(found: Iterable[PieceMatch]) -> float:
        masks = [source.change.mask for source in found]
        return overlap_of(np.bitwise_or.reduce(masks) & comparison.changed, comparison.changed) if masks else 0.0

    def share(other: Comparison) -> float:
        return cv2.countNonZero(other.changed & comparison.shared) / max(1, cv2.countNonZero(comparison.shared))

    third = [source for source in sources if source.pairing.source != comparison.source]
    own = [
        source.correlation for source in sources if source.pairing.source == comparison.source and not source.is_clone
    ]
    newest = max(changes, key=share, default=None)
    return {
        "pieces.partial": comparison.partial,
        "pieces.correlation": max(own, default=0.0),
        "pieces.borrowed": explained(source for source in third if not source.is_clone),
        "pieces.cloned": explained(source for source in sources if source.is_clone),
        "pieces.best": max(
            (one.correlation for one in sources if overlap_of(one.change.mask, comparison.changed) > 0.2), default=0.0
        ),
        "pieces.new_here": share(newest) if newest else 0.0,
        "pieces.new_here_seam": newest.features["seam.seam_share"] * share(newest) if newest else 0.0,
    }
