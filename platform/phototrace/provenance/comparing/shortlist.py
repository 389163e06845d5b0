"""Which pairs in a group could be links. Each image is sampled once, at the same places in the scene."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import networkx as nx
import numpy as np

from phototrace.matching.geometry import corners, inverse, project
from phototrace.matching.pyramid import Features, Pyramid, grey
from phototrace.matching.tiles import choose_places, warp_tiles
from phototrace.parallel import map_threads
from phototrace.provenance.comparing.grouping import Group

TILE, TILES = 16, 48
LAYOUT_CELLS, LAYOUT_CELL = 10, 6
NEAREST = 7
SLACK = 1.6
FEW = 7
WEIGHTS = {"grain": 1.7, "layout": 0.65, "colour": 1.0, "pose": 1.0}


@dataclass(frozen=True)
class Samples:
    grain: np.ndarray
    """(tiles, pixels): fine detail, which holds the noise that an image inherits."""
    layout: np.ndarray
    """(cells, pixels): coarse structure everywhere, which shows local changes."""
    colour: np.ndarray
    grain_seen: np.ndarray
    layout_seen: np.ndarray


class Distances:
    """Between every two members of a group, by several cheap measures."""

    def __init__(self, pyramids: list[Pyramid], group: Group, centre: int) -> None:
        self.members = sorted(group.to_frame)
        self._row = {member: row for row, member in enumerate(self.members)}
        frame = pyramids[centre]
        inner = np.pad(np.ones(np.array(frame.thumb_grey.shape) - 16, np.uint8), 8)
        tiles = choose_places(frame, inner, TILES)
        samples = map_threads(lambda at: _sample(pyramids[at], frame, group.between(centre, at), tiles), self.members)
        grain = _gaps([one.grain for one in samples], [one.grain_seen for one in samples])
        layout = _gaps([one.layout for one in samples], [one.layout_seen for one in samples])
        colour = _gaps([one.colour for one in samples], [one.layout_seen for one in samples])
        self.measures = {
            "grain": _mean(np.log(grain + 0.003), 0),
            "layout": np.log(_mean(np.clip(layout - 0.15, 0, 0.5), 0.5) + 0.002),
            "colour": _mean(np.log(colour + 1), 8) / 2,
            "pose": _pose_steps(pyramids, group, self.members),
        }
        self.overall = np.sum([WEIGHTS[name] * values for name, values in self.measures.items()], 0)
        self._tree = nx.minimum_spanning_tree(nx.from_numpy_array(self.overall - self.overall.min() + 1))

    def backbone(self) -> list[tuple[int, int]]:
        """The likeliest links, as a spanning tree."""
        return [(self.members[a], self.members[b]) for a, b in self._tree.edges]

    def shortlist(self) -> list[tuple[int, int]]:
        """The backbone, and the near pairs that could almost replace one of its links. Of a few, every pair."""
        count = len(self.members)
        if count <= FEW:
            return list(combinations(self.members, 2))
        longest_step, seen = np.full((count, count), -np.inf), [0]
        for parent, child in nx.bfs_edges(self._tree, 0):
            steps = np.maximum(longest_step[parent, seen], self.overall[parent, child])
            longest_step[child, seen] = longest_step[seen, child] = steps
            seen.append(child)
        rank = np.argsort(np.argsort(self.overall, kind="stable"))
        chosen = (np.minimum(rank, rank.T) <= NEAREST) & (self.overall < longest_step + SLACK)
        pairs = {(self.members[a], self.members[b]) for a, b in np.argwhere(np.triu(chosen, 1)).tolist()}
        return sorted(pairs.union((min(pair), max(pair)) for pair in self.backbone()))

    def features(self, source: int, target: int) -> Features:
        a, b = self._row[source], self._row[target]
        return {
            "rivals.grain": self.measures["grain"][a, b],
            "rivals.grain_rank": float(np.log((self.measures["grain"][b] < self.measures["grain"][b, a]).sum() + 1)),
        }


def _sample(pyramid: Pyramid, frame: Pyramid, back: np.ndarray, tiles: np.ndarray) -> Samples:
    """`back` runs from the frame's pixels to the pyramid's."""

    def seen(places: np.ndarray, margin: float | np.ndarray) -> np.ndarray:
        there = project(back, places)
        return ((there > margin) & (there < np.array(pyramid.size) - margin)).all(1)

    fine = grey(warp_tiles(pyramid.full, back, np.rint(tiles - TILE / 2), TILE)).astype(np.float32)
    fine = (cv2.GaussianBlur(fine, (3, 3), 0.7) - cv2.blur(fine, (5, 5))).reshape(-1, TILE, TILE)[:, 2:-2, 2:-2]
    side = LAYOUT_CELLS * LAYOUT_CELL
    to_frame = np.diag([frame.size[0] / side / 3, frame.size[1] / side / 3, 1])
    coarse = cv2.warpPerspective(
        pyramid.thumb.image,
        pyramid.thumb.matrix @ back @ to_frame,
        (3 * side,) * 2,
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    coarse = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    cells = (
        coarse.reshape(LAYOUT_CELLS, LAYOUT_CELL, LAYOUT_CELLS, LAYOUT_CELL, 3)
        .swapaxes(1, 2)
        .reshape(LAYOUT_CELLS**2, -1, 3)
    )
    centres = (np.indices((LAYOUT_CELLS,) * 2)[::-1].reshape(2, -1).T + 0.5) * np.array(frame.size) / LAYOUT_CELLS
    return Samples(
        grain=_unit(fine.reshape(len(tiles), -1), 1),
        layout=_unit(grey(cells), 400),
        colour=cells.mean(1),
        grain_seen=seen(tiles, TILE / 2),
        layout_seen=seen(centres, np.array(pyramid.size) / LAYOUT_CELLS / 1.6),
    )


def _unit(rows: np.ndarray, floor: float) -> np.ndarray:
    rows = rows - rows.mean(1, keepdims=True)
    return rows / np.sqrt(np.square(rows).sum(1, keepdims=True) + floor)


def _gaps(vectors: list[np.ndarray], seen: list[np.ndarray]) -> np.ndarray:
    """(places, n, n) squared distances; NaN where either image does not show the place."""
    stacked = np.stack(vectors, 1)
    lengths = np.where(np.stack(seen, 1), np.square(stacked).sum(2), np.nan)
    return np.maximum(lengths[:, :, None] + lengths[:, None] - 2 * stacked @ stacked.swapaxes(1, 2), 0)


def _mean(values: np.ndarray, if_unseen: float) -> np.ndarray:
    counts = np.isfinite(values).sum(0)
    return np.where(counts > 0, np.nansum(values, 0) / np.maximum(counts, 1), if_unseen)


def _pose_steps(pyramids: list[Pyramid], group: Group, members: list[int]) -> np.ndarray:
    """About how many geometric edits lie between each two images."""
    to_frame = np.stack([group.to_frame[at] for at in members])
    sizes = np.array([pyramids[at].size for at in members], float)
    between = np.stack([inverse(matrix) for matrix in to_frame])[None] @ to_frame[:, None]
    (a, b), (c, d) = np.moveaxis(between[..., :2, :2] / between[..., 2:, 2:], (2, 3), (0, 1))
    outlines = np.stack([np.column_stack([corners(pyramids[at].size), np.ones(4)]) for at in members])
    mapped = outlines[:, None] @ between.swapaxes(2, 3)
    reach = np.abs(np.abs((mapped[..., :2] / mapped[..., 2:] + 0.5) / sizes[None, :, None] - 0.5) - 0.5).max((2, 3))
    area = a * d - b * c
    changes = (
        area < 0,
        np.abs(np.abs(area) - 1) > 0.02,
        np.minimum(np.abs(b), np.abs(c)) > 0.005,
        np.abs(np.abs(b) - np.abs(c)) > 0.01,
        reach > 0.004,
    )
    steps = np.sum(changes, 0, dtype=float)
    return np.minimum(steps, steps.T)
