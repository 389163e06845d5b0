"""Where a patch of a picture may have been moved to within it, by keypoints that look alike."""

from collections.abc import Iterator

import numpy as np

from phototrace.matching import keypoints

MOST_KEYPOINTS, MIN_CONTRAST = 2500, 0.004
MOST_PAIRS, MOST_PROPOSED = 300, 16
MIN_SHIFT, MAX_RATIO = 12, 0.8
NEIGHBOURHOOD = 120
FRAME_WEIGHT = 100


def propose_moves(grey: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Moves as 2 by 3 matrices, each with the points that vote for it, best supported first."""
    found = keypoints.detect(grey, MOST_KEYPOINTS, min_contrast=MIN_CONTRAST)
    if len(found) < 3:
        return
    places = found.points[:, 0] + 1j * found.points[:, 1]
    ours, theirs, ratio = _pairs(found, places)
    # Both ways round, since nothing says yet which end of a pair lies with which end of another.
    a, b, weight = np.concatenate([ours, theirs]), np.concatenate([theirs, ours]), np.tile(1.2 - ratio, 2)
    mirrored = np.einsum("ij,ij->i", found.odd[a], found.odd[b]) < 0
    here, there = np.where(mirrored, -places[a].conj(), places[a]), places[b]
    turn = found.frames[b] / np.where(mirrored, -found.frames[a].conj(), found.frames[a])
    step = there - there[:, None]
    agree = np.abs(step - turn[:, None] * (here - here[:, None])) < 0.15 * np.abs(step) + 2
    agree &= (np.abs(turn / turn[:, None] - 1) < 0.3) & (mirrored == mirrored[:, None]) & (np.abs(step) < NEIGHBOURHOOD)
    for _ in range(MOST_PROPOSED):
        if not weight.any():
            return
        leader = int(((agree @ weight) * (weight > 0)).argmax())
        voters = np.flatnonzero(agree[leader] & (weight > 0))
        weight[voters] = weight[(voters + len(ours)) % len(a)] = 0
        yield _move(here[voters], there[voters], turn[voters], mirrored[leader]), found.points[a[voters]]


def _pairs(found: keypoints.Keypoints, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point with its likest elsewhere, by Lowe's ratio, best first and each pair of places once."""
    scores = keypoints.similarities(found, found)
    x, y = found.points.T.astype(np.int16)
    scores[(np.abs(x - x[:, None]) < MIN_SHIFT) & (np.abs(y - y[:, None]) < MIN_SHIFT)] = -1
    rows, best = np.arange(len(found)), scores.argmax(1)
    nearest = np.maximum(1 - scores[rows, best], 0)
    scores[rows, best] = -1
    ratio = np.sqrt(nearest / np.maximum(1 - scores.max(1), 1e-6))
    usable = (ratio < MAX_RATIO) & (nearest < 1) & (np.abs(np.log(np.abs(found.frames[best] / found.frames))) < 0.8)
    rows = np.flatnonzero(usable)[np.argsort(ratio[usable], kind="stable")]
    ends = np.sort(np.stack([places[rows], places[best[rows]]], 1), 1)
    rows = rows[np.sort(np.unique(ends, axis=0, return_index=True)[1])][:MOST_PAIRS]
    return rows, best[rows], ratio[rows]


def _move(here: np.ndarray, there: np.ndarray, turns: np.ndarray, mirrored: bool) -> np.ndarray:
    """The least-squares turn, scale and shift, leaning on the keypoints' own frames where they are few."""
    ours, theirs = here - here.mean(), there - there.mean()
    turn = (np.vdot(ours, theirs) + FRAME_WEIGHT * turns.mean()) / (np.vdot(ours, ours).real + FRAME_WEIGHT)
    shift, flip = there.mean() - turn * here.mean(), -1 if mirrored else 1
    return np.array([[flip * turn.real, -turn.imag, shift.real], [flip * turn.imag, turn.real, shift.imag]], float)
