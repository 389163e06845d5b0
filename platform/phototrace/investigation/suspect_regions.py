"""One score and its regions, from the two things that a lone picture can show: clones, and traces of pasting."""

import math
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np
from pydantic import BaseModel

from phototrace.images import Outline, Photo
from phototrace.traces.clones import Clone
from phototrace.traces.outlines import as_outline, outlines_of

if TYPE_CHECKING:
    from phototrace.traces.heatmaps import Traces

FALSE_ALARMS = 0.05
# Set on genuine photos by benchmarks/inspection.py: clones take one point of the five, and traces the rest.
CLONE_THRESHOLD = 450.0
TRACE_THRESHOLD = 0.0
CLONE_SLOPE = 4
"""The log odds of a trace that are worth a clone e times as strong."""
LOWEST_SCORE = -20.0
REGION_MARGIN = 1.5
ZOOM = 8
MOST_REGIONS = 8


class SuspectRegion(BaseModel, frozen=True):
    outline: Outline
    kind: Literal["cloned", "pasted", "filled"]
    score: float
    pair: int | None = None
    """The two ends of a clone share a number. Which is the original cannot be told."""


def score_of(clones: list[Clone], traces: Traces | None) -> float:
    """Above 0 is flagged."""
    return max(LOWEST_SCORE, *map(_clone_score, clones), traces.peak - TRACE_THRESHOLD if traces else LOWEST_SCORE)


def regions_of(photo: Photo, clones: list[Clone], traces: Traces | None) -> tuple[SuspectRegion, ...]:
    """Only what passes a threshold, so a picture that is not flagged has none."""
    size = photo.width, photo.height
    cloned = [
        SuspectRegion(outline=as_outline(end * photo.scale, size), kind="cloned", score=score, pair=pair)
        for pair, clone in enumerate(clones[:MOST_REGIONS], 1)
        if (score := _clone_score(clone)) > 0
        for end in clone.ends
    ]
    return *cloned, *(_traced(traces, size) if traces and traces.peak > TRACE_THRESHOLD else ())


def _clone_score(clone: Clone) -> float:
    return CLONE_SLOPE * math.log(clone.strength / CLONE_THRESHOLD)


def _traced(traces: Traces, size: tuple[int, int]) -> list[SuspectRegion]:
    """A region passes the threshold somewhere, and reaches as far as it is nearly as suspect."""
    forged, pasted, filled = traces.forged, traces.pasted, traces.filled
    level = min(0.0, TRACE_THRESHOLD - REGION_MARGIN)
    count, labels = cv2.connectedComponents((forged > level).view(np.uint8))
    regions = []
    for inside in (labels == label for label in range(1, count)):
        if (score := min(traces.peak, forged[inside].max()) - TRACE_THRESHOLD) > 0:
            mask = cv2.resize(inside.astype(np.float32), None, fx=ZOOM, fy=ZOOM) > 0.4
            kind = "pasted" if pasted[inside].mean() > filled[inside].mean() else "filled"
            regions += [SuspectRegion(outline=one, kind=kind, score=score) for one in outlines_of(mask, size)[:1]]
    return sorted(regions, key=lambda region: -region.score)[:MOST_REGIONS]
