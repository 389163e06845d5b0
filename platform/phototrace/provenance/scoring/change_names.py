"""What happened in each changed region. A change is given a name only on evidence for that name."""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from phototrace.matching.pyramid import Pyramid
from phototrace.provenance.comparing.compare import carry
from phototrace.provenance.links import Change, ChangedRegion, Edit
from phototrace.provenance.scoring.direction import Side, on_grid
from phototrace.provenance.scoring.outlines import changed_regions, outlines_of
from phototrace.traces.heatmaps import peak_of

CHANGED = 0.3
TEXT = 0.8
EXPLAINED = 0.5
MARKED = 0.0
"""The log odds at a region's peak from which its traces count."""
BUSIER = 1.3


def name_changes(side: Side, source: Pyramid, target: Pyramid) -> tuple[tuple[ChangedRegion, ...], list[Edit]]:
    """The regions, and one edit for each kind of change among them."""
    odds, comparison = side.scores.edits, side.comparison
    if odds["added text"] + odds["local change"] + odds["paste"] + odds["redrawn"] < CHANGED and not comparison.origins:
        return (), []
    masks: dict[Change, list[np.ndarray]] = defaultdict(list)
    for mask in changed_regions(comparison):
        masks[_name(mask, side, source, target)].append(mask)
    regions = tuple(
        ChangedRegion(outline=outline, change=change)
        for change, some in masks.items()
        for mask in some
        for outline in outlines_of(mask, target, comparison.shared)
    )
    return regions, list(_edits(masks, odds["redrawn"] > 0.5))


def share_of(mask: np.ndarray) -> str:
    share = cv2.countNonZero(mask) / mask.size
    return f"{share:.0%} of the image" if share >= 0.01 else "under 1% of the image"


def _name(mask: np.ndarray, side: Side, source: Pyramid, target: Pyramid) -> Change:
    comparison, odds = side.comparison, side.scores.edits
    if odds["redrawn"] > 0.5:
        return "changed"
    if odds["added text"] > TEXT and max(odds["paste"], odds["local change"]) < 1 - TEXT:
        return "text"
    for change, found in comparison.origins.items():
        if cv2.mean(found, mask & comparison.changed)[0] > EXPLAINED:
            return change
    if side.traces is None:
        return "changed"
    cells = on_grid(mask, side.traces.pasted)
    pasted, filled = (peak_of(one[cells]) for one in (side.traces.pasted, side.traces.filled))
    was, now = (
        cv2.mean(edges, mask)[0] for edges in (carry(source.edges, source, target, comparison.homography), target.edges)
    )
    if filled > max(MARKED, pasted + 1):
        return "removed" if was > BUSIER * now else "replaced"
    if pasted > max(MARKED, filled + 1):
        return "added" if now > BUSIER * was else "replaced"
    return "changed"


def _edits(masks: dict[Change, list[np.ndarray]], is_redrawn: bool) -> Iterator[Edit]:
    """Where everything differs a little, only the grossest changes stand out."""
    for change, some in masks.items():
        share = share_of(np.maximum.reduce(some))
        amount = "most plainly where outlined, and perhaps elsewhere" if is_redrawn else share
        yield Edit(kind="added text" if change == "text" else change, amount=amount)
