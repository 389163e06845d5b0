"""Finding where the content of a changed region came from."""

from collections.abc import Iterable

import cv2
import numpy as np

from phototrace.matching.geometry import zoom_of
from phototrace.matching.pyramid import Pyramid
from phototrace.provenance.comparing.compare import Comparison
from phototrace.provenance.comparing.grouping import Grouping
from phototrace.provenance.comparing.piece import MIN_PIXELS, ChangedPart, Piece, PieceMatch

MOST_PARTS = 3
SAME_REGION_OVERLAP = 0.5
MOST_DONOR_VERSIONS = 4
MOST_IMAGES_SEARCHED = 60
MOST_TEMPLATE_SEARCHES = 8
TEMPLATE_POSES = [(2 ** (step / 4), 1) for step in range(-3, 7)] + [(zoom, -1) for zoom in (1.0, 1.19, 1.41)]
"""How much larger the piece is in its donor, and -1 where it is mirrored."""
FAINT_SEAM, CLEAR_SEAM = 0.05, 0.35
PLAINLY_CLONED = 0.92


def overlap_of(a: np.ndarray, b: np.ndarray) -> float:
    return cv2.countNonZero(a & b) / max(1, cv2.countNonZero(a | b))


def find_changed_parts(comparisons: list[Comparison]) -> list[ChangedPart]:
    """Each distinct changed region once, as the neighbour that differs least shows it."""
    changes: dict[int, list[ChangedPart]] = {}
    for comparison in sorted(comparisons, key=lambda one: one.features["region.changed"]):
        features = comparison.features
        if not comparison.changed.any() or features["seam.flatness"] > 0.8:
            continue
        known = changes.setdefault(comparison.target, [])
        _, labels, stats, _ = cv2.connectedComponentsWithStats(comparison.changed)
        for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_PARTS] + 1:
            mask = (labels == label).view(np.uint8)
            is_new = all(overlap_of(mask, other.mask) < SAME_REGION_OVERLAP for other in known)
            if stats[label, cv2.CC_STAT_AREA] >= MIN_PIXELS and is_new:
                seam = features["seam.seam_share"]
                known.append(ChangedPart(comparison.target, comparison.source, comparison.homography, mask, seam))
    return [change for known in changes.values() for change in known]


def find_sources(pyramids: list[Pyramid], grouping: Grouping, change: ChangedPart) -> list[PieceMatch]:
    """In the neighbour itself, or in other photos: by keypoints and, failing that, by sliding the region over them."""
    piece, neighbour = Piece(pyramids, change), change.neighbour
    found = _present([piece.by_template(neighbour, [(1 / zoom_of(change.alignment, pyramids[neighbour].size), 1)])])
    if change.seam_share > FAINT_SEAM and not any(one.correlation > PLAINLY_CLONED for one in found):
        found += _present([piece.by_keypoints(neighbour, closely=False)]) + _in_other_photos(piece, grouping)
    if not found:
        return []
    best = max(found, key=lambda source: source.correlation)
    group = grouping.group_of[best.pairing.source]
    if best.is_clone:
        return [best]
    versions = [
        piece.verify(at, best.pairing.homography @ group.between(at, best.pairing.source), polish=False)
        for at in group.to_frame
    ]
    ranked = sorted(_present(versions) or [best], key=lambda source: -source.correlation)
    others = [one for one in found if grouping.group_of[one.pairing.source] is not group]
    return ranked[:MOST_DONOR_VERSIONS] + others[:MOST_DONOR_VERSIONS]


def _in_other_photos(piece: Piece, grouping: Grouping) -> list[PieceMatch]:
    """One image stands for a large group in the costly searches."""
    image = piece.change.image
    by_votes = np.argsort(-grouping.votes[image], kind="stable").tolist()
    others = [at for at in by_votes if grouping.group_of[at] is not grouping.group_of[image]][:MOST_IMAGES_SEARCHED]
    groups = dict.fromkeys(grouping.group_of[at] for at in others)
    centres = [grouping.centre(group) for group in groups]
    chief = centres + [at for group in groups if len(group.to_frame) == 2 for at in group.to_frame]
    found = _present(piece.by_keypoints(at, closely=at in chief) for at in dict.fromkeys(centres + others))
    if found or piece.change.seam_share < CLEAR_SEAM:
        return found
    return _present(piece.by_template(at, TEMPLATE_POSES) for at in centres[:MOST_TEMPLATE_SEARCHES])


def _present(sources: Iterable[PieceMatch | None]) -> list[PieceMatch]:
    return [source for source in sources if source]
