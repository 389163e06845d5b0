"""Matching by what each patch shows, which outlasts recolouring and redrawing where keypoints do not.

Two trains or two portraits match in this way too, so these are only proposals.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from phototrace.matching.geometry import Size, project, resizing
from phototrace.matching.keypoints import PointMatch

MIN_COSINE = 0.45
TOLERANCE_PATCHES = 1.3
IN_PLACE = 0.06
"""How far a patch may lie from its own place, as a share of the picture, and still count as unmoved."""
MIN_INLIERS = 5
MOST_VOTING = 48
ZOOMS = (0.2, 5)


@dataclass(frozen=True)
class PatchMatches:
    """Patches that are each other's nearest, most alike first. Positions are in patches."""

    source: np.ndarray
    target: np.ndarray
    cosines: np.ndarray
    grids: tuple[Size, Size]

    @classmethod
    def of(cls, source: np.ndarray, target: np.ndarray) -> PatchMatches:
        """From two (rows, columns, length) grids of unit vectors."""
        cosines = source.reshape(-1, source.shape[2]) @ target.reshape(-1, target.shape[2]).T
        nearest, best = cosines.argmax(1), cosines.max(1)
        kept = np.flatnonzero((best >= cosines.max(0)[nearest]) & (best > MIN_COSINE))
        kept = kept[np.argsort(-best[kept], kind="stable")]
        here, there = (
            np.column_stack(np.divmod(at, one.shape[1])[::-1]).astype(np.float32)
            for at, one in ((kept, source), (nearest[kept], target))
        )
        return cls(here, there, best[kept], ((source.shape[1], source.shape[0]), (target.shape[1], target.shape[0])))

    @property
    def unmoved(self) -> np.ndarray:
        """Which matches lie at the same place in both canvases."""
        moves = (self.source + 0.5) / self.grids[0] - (self.target + 0.5) / self.grids[1]
        return np.linalg.norm(moves, axis=1) < IN_PLACE

    def outside(self, mask: np.ndarray) -> PatchMatches:
        """Without the matches on or beside a mask over the target."""
        touched = cv2.resize(mask.astype(np.float32), self.grids[1], interpolation=cv2.INTER_AREA) > 0.1
        near = cv2.dilate(touched.view(np.uint8), np.ones((3, 3), np.uint8))
        kept = near[*self.target.astype(int).T[::-1]] == 0
        return PatchMatches(self.source[kept], self.target[kept], self.cosines[kept], self.grids)

    def share(self, chosen: np.ndarray | slice) -> float:
        """The summed likeness of these matches, as a share of all patches."""
        return float(self.cosines[chosen].sum() / min(columns * rows for columns, rows in self.grids))

    def proposals(self, source: Size, target: Size, most: int) -> Iterator[PointMatch]:
        """Transformations that many matches agree on, between pictures of these sizes."""
        if len(self.cosines) < MIN_INLIERS:
            return
        to_source, to_target = resizing(self.grids[0], source), resizing(self.grids[1], target)
        agree, weights = self._agreement(), self.cosines.copy()
        for _ in range(most):
            inliers = agree[(agree @ weights).argmax()]
            if np.count_nonzero(weights[inliers]) < MIN_INLIERS:
                return
            weights[inliers] = 0
            here, there = project(to_source, self.source[inliers]), project(to_target, self.target[inliers])
            yield PointMatch(_least_squares(here, there), here, there)

    def _agreement(self) -> np.ndarray:
        """(guesses, matches). Each two of the best matches give a turn, a scale and a shift, plain or mirrored."""
        plain, there = self.source @ np.complex64((1, 1j)), self.target @ np.complex64((1, 1j))
        first, second = np.triu_indices(min(len(there), MOST_VOTING), 1)
        rows = []
        for here in (plain, -plain.conj()):
            turns = (there[first] - there[second]) / (here[first] - here[second])
            errors = np.abs(there - there[first, None] - turns[:, None] * (here - here[first, None]))
            sane = (np.abs(turns) > ZOOMS[0]) & (np.abs(turns) < ZOOMS[1])
            rows.append((errors < TOLERANCE_PATCHES * np.sqrt(np.abs(turns))[:, None]) & sane[:, None])
        return np.vstack(rows)


def _least_squares(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """The turn, scale, shift and perhaps mirror that fits best."""
    centres = here.mean(0), there.mean(0)
    left, stretches, right = np.linalg.svd((there - centres[1]).T @ (here - centres[0]))
    turn = left @ right * stretches.sum() / np.square(here - centres[0]).sum()
    return np.vstack([np.column_stack([turn, centres[1] - turn @ centres[0]]), (0, 0, 1)])
