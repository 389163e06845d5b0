"""One score and its regions, from the two things that a lone picture can show: clones, and traces of pasting."""

import math
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from phototrace.images import Outline, Photo
from phototrace.traces.clones import Clone
from phototrace.traces.heatmaps import Traces, peak_of
from phototrace.traces.outlines import as_outline, outlines_of

type RegionKind = Literal["cloned", "pasted", "filled"]

FALSE_ALARMS = 0.05
# These three are set on genuine photos, by benchmarks/inspection.py.
CLONE_THRESHOLD = 440
TRACE_PEAKS: dict[RegionKind, tuple[float, float]] = {"pasted": (-1.53, 1.22), "filled": (-2.6, 1.4)}
"""The mean and deviation of each map's peak."""
TRACE_THRESHOLD = 2.6
"""In deviations, which are the score's unit."""
CLONE_SLOPE = 1.5
LOWEST_SCORE = -9.0
REGION_MARGIN = 1.0
ZOOM = 8
MOST_REGIONS = 8


class SuspectRegion(BaseModel, frozen=True):
    outline: Outline
    kind: RegionKind
    score: float
    pair: int | None = None
    """The two ends of a clone share a number. Which is the original cannot be told."""


def score_of(clones: list[Clone], traces: Traces | None) -> float:
    """Above 0 is flagged."""
    return max([LOWEST_SCORE, *map(_clone_score, clones), *map(peak_of, _score_maps(traces).values())])


def regions_of(photo: Photo, clones: list[Clone], traces: Traces | None) -> tuple[SuspectRegion, ...]:
    """Only what passes a threshold, so a picture that is not flagged has none."""
    size = photo.width, photo.height
    cloned = [
        SuspectRegion(outline=as_outline(end * photo.scale, size), kind="cloned", score=score, pair=pair)
        for pair, clone in enumerate(clones[:MOST_REGIONS], 1)
        if (score := _clone_score(clone)) > 0
        for end in clone.ends
    ]
    maps = {kind: scores for kind, scores in _score_maps(traces).items() if peak_of(scores) > 0}
    return *cloned, *(_traced(maps, size) if maps else ())


def _clone_score(clone: Clone) -> float:
    return CLONE_SLOPE * math.log(clone.strength / CLONE_THRESHOLD)


def _score_maps(traces: Traces | None) -> dict[RegionKind, np.ndarray]:
    return {
        kind: (getattr(traces, kind) - mean) / deviation - TRACE_THRESHOLD
        for kind, (mean, deviation) in TRACE_PEAKS.items()
        if traces
    }


def _traced(maps: dict[RegionKind, np.ndarray], size: tuple[int, int]) -> list[SuspectRegion]:
    """A region passes the threshold somewhere, and reaches as far as it is nearly as suspect."""
    count, labels = cv2.connectedComponents((np.max(list(maps.values()), axis=0) > -REGION_MARGIN).view(np.uint8))
    regions = []
    for inside in (labels == label for label in range(1, count)):
        score, kind = max((min(peak_of(scores), scores[inside].max()), kind) for kind, scores in maps.items())
        if score > 0:
            mask = cv2.resize(inside.astype(np.float32), None, fx=ZOOM, fy=ZOOM) > 0.4
            regions += [SuspectRegion(outline=one, kind=kind, score=score) for one in outlines_of(mask, size)[:1]]
    return sorted(regions, key=lambda region: -region.score)[:MOST_REGIONS]
