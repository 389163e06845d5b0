"""From photos to the readings that the scorer weighs: prepare, group, shortlist, compare, and look for donors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from phototrace.images import Photo
from phototrace.models.embedder import Embedder
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.provenance.auto.compare import Pairing, Reading, compare
from phototrace.provenance.auto.groups import Grouping, group_images
from phototrace.provenance.auto.piece import Source
from phototrace.provenance.auto.shortlist import Distances
from phototrace.provenance.auto.sources import find_sources, find_suspects, overlap_of
from phototrace.provenance.auto.subject import Features, Subject


def gather(
    photos: Sequence[Photo], embedder: Embedder, progress: Progress = silent
) -> tuple[list[Subject], list[Reading]]:
    """Readings come in twos: each pair one way round, then the other."""
    with _libraries().limit(limits=1, user_api="blas"):  # The work is already spread over threads.
        subjects = map_threads(Subject, photos, "Finding keypoints", progress)
        grouping = group_images(subjects, progress)
        readings, backbone = _compare_within_groups(subjects, grouping, embedder, progress)
        suspects = find_suspects([one for one in readings if frozenset((one.source, one.target)) in backbone])
        found = map_threads(lambda one: find_sources(subjects, grouping, one), suspects, "Looking for donors", progress)
        sources = sorted((source for some in found for source in some), key=lambda source: -source.correlation)
        partial = [source.pairing for source in sources if not source.is_clone] + grouping.contacts
        readings += _compare_all(subjects, _new_pairs(partial, readings), progress)
    _note_pieces(readings, sources)
    return subjects, readings


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _compare_within_groups(
    subjects: list[Subject], grouping: Grouping, embedder: Embedder, progress: Progress
) -> tuple[list[Reading], set[frozenset[int]]]:
    """The readings, and the pairs that are likeliest to be links."""
    groups = [group for group in grouping.groups if len(group.to_frame) > 1]
    distances = {group: Distances(subjects, group, grouping.centre(group), embedder) for group in groups}
    pairings = [Pairing(a, b, group.between(a, b)) for group in groups for a, b in distances[group].shortlist()]
    readings = _compare_all(subjects, pairings, progress)
    for reading in readings:
        reading.features.update(distances[grouping.group_of[reading.target]].features(reading.source, reading.target))
    return readings, {frozenset(pair) for one in distances.values() for pair in one.backbone()}


def _compare_all(subjects: list[Subject], pairings: list[Pairing], progress: Progress) -> list[Reading]:
    compared = map_threads(lambda pairing: compare(subjects, pairing), pairings, "Comparing closely", progress)
    return [reading for both in compared if both for reading in both]


def _new_pairs(pairings: Iterable[Pairing], readings: list[Reading]) -> list[Pairing]:
    done = {frozenset((reading.source, reading.target)) for reading in readings}
    new: dict[frozenset[int], Pairing] = {}
    for pairing in pairings:
        new.setdefault(frozenset((pairing.source, pairing.target)), pairing)
    return [pairing for ends, pairing in new.items() if ends not in done]


def _note_pieces(readings: list[Reading], sources: list[Source]) -> None:
    """Tell each reading what the others found out about the same part of its target."""
    sources_of, changes_of = defaultdict(list), defaultdict(list)
    for source in sources:
        sources_of[source.suspect.image].append(source)
    for reading in readings:
        if not reading.partial and reading.changed.any():
            changes_of[reading.target].append(reading)
    for reading in readings:
        changes = [other for other in changes_of[reading.target] if other is not reading]
        reading.features.update(_piece_features(reading, sources_of[reading.target], changes))


def _piece_features(reading: Reading, sources: list[Source], changes: list[Reading]) -> Features:
    def explained(found: Iterable[Source]) -> float:
        masks = [source.suspect.mask for source in found]
        return overlap_of(np.bitwise_or.reduce(masks) & reading.changed, reading.changed) if masks else 0.0

    def share(other: Reading) -> float:
        return cv2.countNonZero(other.changed & reading.shared) / max(1, cv2.countNonZero(reading.shared))

    third = [source for source in sources if source.pairing.source != reading.source]
    own = [source.correlation for source in sources if source.pairing.source == reading.source and not source.is_clone]
    newest = max(changes, key=share, default=None)
    return {
        "pieces.partial": reading.partial,
        "pieces.correlation": max(own, default=0.0),
        "pieces.borrowed": explained(source for source in third if not source.is_clone),
        "pieces.cloned": explained(source for source in sources if source.is_clone),
        "pieces.best": max(
            (one.correlation for one in sources if overlap_of(one.suspect.mask, reading.changed) > 0.2), default=0.0
        ),
        "pieces.new_here": share(newest) if newest else 0.0,
        "pieces.new_here_seam": newest.features["seam.seam_share"] * share(newest) if newest else 0.0,
    }
