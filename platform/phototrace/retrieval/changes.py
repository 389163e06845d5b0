"""The areas in which two versions differ. Either may hold something pasted in, so each is worth a closer search."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

MIN_SHARE = 0.006
MOST_AREAS = 2
DISPUTED_SHARES = (0.55, 0.2, 0)
RIM = np.ones((11, 11), np.uint8)
LOOK_SIDE = 12
SAME_LOOK = 0.8


class ChangedAreas:
    """Remembers how the areas looked, since a change is inherited by every later version."""

    def __init__(self) -> None:
        self._looks: list[np.ndarray] = []

    def new(self, view: np.ndarray, changed: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """A mask for each area not met before, from masks of where other versions differ. Most disputed first."""
        disputed, taken = np.sum(changed, 0, np.float32) / len(changed), np.zeros_like(view)
        for share in sorted({max(share, 1 / len(changed)) for share in DISPUTED_SHARES}, reverse=True):
            _, labels, stats, _ = cv2.connectedComponentsWithStats(((disputed >= share - 1e-4) > taken).view(np.uint8))
            for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_AREAS] + 1:
                x, y, width, height, area = stats[label]
                if area >= MIN_SHARE * view.size and self._is_new(view[y : y + height, x : x + width]):
                    mask = cv2.dilate((labels == label).view(np.uint8), RIM)
                    taken |= mask
                    yield mask

    def _is_new(self, patch: np.ndarray) -> bool:
        look = cv2.resize(patch, (LOOK_SIDE, LOOK_SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        look = (look - look.mean()) / (look.std() + 0.1) / LOOK_SIDE
        if any(np.vdot(look, seen) > SAME_LOOK for seen in self._looks):
            return False
        self._looks += [look, look[:, ::-1]]
        return True
