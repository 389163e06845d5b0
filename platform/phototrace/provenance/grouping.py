"""Gathering the images that show one photo into a common frame, with about one keypoint match an image."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from phototrace.matching import keypoints
from phototrace.matching.align import overlap, refine
from phototrace.matching.geometry import Homography, inverse, is_plausible, project
from phototrace.matching.pyramid import Pyramid
from phototrace.parallel import map_threads
from phototrace.progress import Progress
from phototrace.provenance.compare import Pairing

VOTERS = 128
VOTE_FROM = 0.92
MISSES_ALLOWED = 2
NEIGHBOUR_GROUPS = 8
CELL = 28
WHOLE_SHARE = 0.45
MIN_WHOLE_INLIERS = 10


@dataclass(eq=False)
class Group:
    to_frame: dict[int, Homography]
    """For each member, from its pixels to the group's frame."""
    misses: int = 0

    def between(self, source: int, target: int) -> Homography:
        matrix = inverse(self.to_frame[target]) @ self.to_frame[source]
        return matrix / abs(matrix[2, 2])


@dataclass
class Grouping:
    votes: np.ndarray
    """(n, n): how many of each image's strongest keypoints the other seems to have."""
    group_of: list[Group]
    joins: list[Pairing] = field(default_factory=list)
    """The matches that formed the groups."""
    contacts: list[Pairing] = field(default_factory=list)
    """Matches of only a part."""
    tried: set[tuple[int, int]] = field(default_factory=set)

    @property
    def groups(self) -> list[Group]:
        return list(dict.fromkeys(self.group_of))

    def centre(self, group: Group) -> int:
        members = sorted(group.to_frame)
        return members[int(self.votes[np.ix_(members, members)].sum(1).argmax())]


def group_images(pyramids: list[Pyramid], progress: Progress) -> Grouping:
    """Borůvka's algorithm on the votes: each group tries its likeliest outsider until it has missed too often."""
    grouping = Grouping(_votes(pyramids, progress), [Group({at: np.eye(3)}) for at in range(len(pyramids))])
    while pairs := _likeliest_outsiders(grouping):
        _try_pairs(pyramids, grouping, pairs, progress)
    _try_pairs(pyramids, grouping, _pairs_of_centres(grouping), progress, closely=True)
    return grouping


def _votes(pyramids: list[Pyramid], progress: Progress) -> np.ndarray:
    voters = [pyramid.keypoints.found[:VOTERS] for pyramid in pyramids]

    def row(at: int) -> np.ndarray:
        votes = np.zeros(len(voters))
        for other in range(at):
            best = keypoints.similarities(voters[at], voters[other]).max(0, initial=0)
            votes[other] = np.maximum(best - VOTE_FROM, 0).sum()
        return votes

    lower = np.array(map_threads(row, range(len(pyramids)), "Finding likely pairs", progress))
    return lower + lower.T


def _likeliest_outsiders(grouping: Grouping) -> list[tuple[int, int]]:
    open_votes = grouping.votes.copy()
    for a, b in grouping.tried:
        open_votes[a, b] = open_votes[b, a] = -1
    pairs = set()
    for group in grouping.groups:
        members = sorted(group.to_frame)
        outside = open_votes[members]
        outside[:, members] = -1
        row, other = np.unravel_index(outside.argmax(), outside.shape)
        if group.misses < MISSES_ALLOWED and outside[row, other] >= 0:
            group.misses += 1
            pairs.add((min(members[row], int(other)), max(members[row], int(other))))
    return sorted(pairs, key=lambda pair: (-grouping.votes[pair], pair))


def _pairs_of_centres(grouping: Grouping) -> list[tuple[int, int]]:
    """A small shared piece wins few votes, so neighbouring groups are matched in full once."""
    centres = np.array(sorted(grouping.centre(group) for group in grouping.groups))
    pairs = set()
    for centre in centres.tolist():
        others = centres[centres != centre]
        nearest = others[np.argsort(-grouping.votes[centre, others], kind="stable")[:NEIGHBOUR_GROUPS]]
        pairs |= {(min(centre, other), max(centre, other)) for other in nearest.tolist()}
    return sorted(pairs)


def _try_pairs(
    pyramids: list[Pyramid], grouping: Grouping, pairs: list[tuple[int, int]], progress: Progress, closely: bool = False
) -> None:
    grouping.tried.update(pairs)
    for pairing in map_threads(lambda pair: _match(pyramids, *pair, closely), pairs, "Aligning images", progress):
        if pairing is None:
            continue
        if pairing.piece is not None:
            grouping.contacts.insert(0 if closely else len(grouping.contacts), pairing)
            continue
        kept, joined = grouping.group_of[pairing.target], grouping.group_of[pairing.source]
        if kept is not joined:
            bridge = kept.to_frame[pairing.target] @ pairing.homography @ inverse(joined.to_frame[pairing.source])
            for member, to_frame in joined.to_frame.items():
                kept.to_frame[member], grouping.group_of[member] = bridge @ to_frame, kept
            kept.misses = 0
            grouping.joins.append(pairing)


def _match(pyramids: list[Pyramid], source: int, target: int, closely: bool) -> Pairing | None:
    if pyramids[source].size[0] < pyramids[target].size[0]:
        source, target = target, source
    a, b = pyramids[source], pyramids[target]
    ours, theirs = (one.fine_keypoints if closely else one.keypoints for one in (a, b))
    found = ours.match(theirs)
    if found is None or not is_plausible(homography := found.homography, a.size, b.size):
        return None
    inliers = project(b.thumb.matrix, found.target_points)
    points = project(b.thumb.matrix @ inverse(theirs.matrix), theirs.found.points)
    if found.inliers >= MIN_WHOLE_INLIERS and _spread(inliers, points, overlap(a, b, homography)) >= WHOLE_SHARE:
        return Pairing(source, target, refine(a, b, homography).homography)
    return Pairing(source, target, homography, b.outline_of(found.target_points))


def _spread(inliers: np.ndarray, points: np.ndarray, covered: np.ndarray) -> float:
    """Of the overlap's cells that have keypoints, the share that have an inlier."""
    places = np.clip(points.astype(int), 0, np.array(covered.shape[::-1]) - 1)
    cells = Counter(map(tuple, (places[covered[places[:, 1], places[:, 0]] > 0] // CELL).tolist()))
    matched = set(map(tuple, (inliers.astype(int) // CELL).tolist()))
    return len(matched) / max(1, len(matched | {cell for cell, count in cells.items() if count >= 3}))
