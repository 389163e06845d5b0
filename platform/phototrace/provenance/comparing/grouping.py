"""Gathering the images that show one photo into a common frame, with about one keypoint match an image."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from phototrace.matching import keypoints
from phototrace.matching.align import refine
from phototrace.matching.geometry import Homography, inverse, is_plausible, project, resizing
from phototrace.matching.layout import layout_correlations, layout_of
from phototrace.matching.pyramid import Pyramid
from phototrace.matching.verify import classify
from phototrace.parallel import map_threads
from phototrace.progress import Progress
from phototrace.provenance.comparing.compare import Pairing

VOTERS = 128
VOTE_FROM = 0.92
MISSES_ALLOWED = 2
NEIGHBOUR_GROUPS = 8
SAME_LAYOUT = 0.6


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
    negatives: set[int] = field(default_factory=set)
    """Images that would join another group with their tones reversed."""
    contacts: list[Pairing] = field(default_factory=list)
    """Matches of only a part."""
    tried: set[tuple[int, int]] = field(default_factory=set)

    @property
    def groups(self) -> list[Group]:
        return list(dict.fromkeys(self.group_of))

    def join(self, pairing: Pairing) -> None:
        kept, joined = self.group_of[pairing.target], self.group_of[pairing.source]
        if kept is not joined:
            bridge = kept.to_frame[pairing.target] @ pairing.homography @ inverse(joined.to_frame[pairing.source])
            for member, to_frame in joined.to_frame.items():
                kept.to_frame[member], self.group_of[member] = bridge @ to_frame, kept
            kept.misses = 0

    def centre(self, group: Group) -> int:
        members = sorted(group.to_frame)
        return members[int(self.votes[np.ix_(members, members)].sum(1).argmax())]


def group_images(pyramids: list[Pyramid], progress: Progress) -> Grouping:
    """Borůvka's algorithm on the votes: each group tries its likeliest outsider until it has missed too often."""
    grouping = Grouping(_votes(pyramids, progress), [Group({at: np.eye(3)}) for at in range(len(pyramids))])
    while pairs := _likeliest_outsiders(grouping):
        _try_pairs(pyramids, grouping, pairs, progress)
    _try_pairs(pyramids, grouping, _pairs_of_centres(grouping), progress, closely=True)
    _join_by_layout(pyramids, grouping)
    return grouping


def votes_for(ours: keypoints.Keypoints, others: Sequence[keypoints.Keypoints]) -> np.ndarray:
    """How many of each other image's strongest keypoints this one seems to have."""
    nearest = (keypoints.similarities(ours[:VOTERS], theirs[:VOTERS]).max(0, initial=0) for theirs in others)
    return np.array([np.maximum(best - VOTE_FROM, 0).sum() for best in nearest])


def _votes(pyramids: list[Pyramid], progress: Progress) -> np.ndarray:
    found, count = [pyramid.coarse.keypoints for pyramid in pyramids], len(pyramids)
    rows = map_threads(lambda at: votes_for(found[at], found[:at]), range(count), "Finding likely pairs", progress)
    lower = np.array([np.pad(row, (0, count - len(row))) for row in rows])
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
        if pairing and pairing.piece is not None:
            grouping.contacts.insert(0 if closely else len(grouping.contacts), pairing)
        elif pairing:
            grouping.join(pairing)


def _match(pyramids: list[Pyramid], source: int, target: int, closely: bool) -> Pairing | None:
    if pyramids[source].size[0] < pyramids[target].size[0]:
        source, target = target, source
    a, b = pyramids[source], pyramids[target]
    theirs, ours = (one.fine if closely else one.coarse for one in (a, b))
    found = keypoints.match(theirs.keypoints, ours.keypoints)
    shared = found and classify(ours, theirs, found)
    if not found or not shared or shared.kind == "graphic":
        return None
    homography = inverse(ours.matrix) @ shared.homography @ theirs.matrix
    if shared.kind == "part":
        return Pairing(source, target, homography, b.outline_of(project(inverse(ours.matrix), found.target_points)))
    return Pairing(source, target, refine(a, b, homography).homography)


def _join_by_layout(pyramids: list[Pyramid], grouping: Grouping) -> None:
    layouts = np.stack([layout_of(one.coarse.view) for one in pyramids])
    correlations = np.triu(layout_correlations(layouts, layouts), 1)
    for a, b in sorted(np.argwhere(np.abs(correlations) > SAME_LAYOUT).tolist(), key=lambda p: -abs(correlations[*p])):
        groups = grouping.group_of[a], grouping.group_of[b]
        if groups[0] is groups[1]:
            continue
        if correlations[a, b] < 0:
            if grouping.negatives.isdisjoint((a, b)):
                grouping.negatives.update(min(groups, key=lambda group: len(group.to_frame)).to_frame)
            continue
        stretch = resizing(pyramids[a].size, pyramids[b].size)
        if is_plausible(stretch, pyramids[a].size, pyramids[b].size):
            grouping.join(Pairing(a, b, refine(pyramids[a], pyramids[b], stretch).homography))
