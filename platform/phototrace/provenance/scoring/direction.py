"""Which of two pictures came first, where the marks of saving do not settle it: the one that looks less worked on.

The scorer and the traces head learnt from made edits. The few weights here say how far each is to be trusted on real
ones, and `benchmarks/direction_weights.py` fits them.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from phototrace.provenance.comparing.compare import Comparison
from phototrace.provenance.scoring.scorer import Scores
from phototrace.traces.heatmaps import Traces, peak_of

WEIGHTS = {"pixels": 0.03, "found": 0.84, "pasted": 0.61, "filled": 1.11, "vivid": 0.52}
SETTLED = 5.5
"""The scorer's log odds count in full beyond this. It goes so far only where one file's saving shows in the other."""
SHARED_DONOR = 0.6
"""Where neither picture looks the more pasted, both may have the piece from a third: this much of the margin goes."""
IN_A_REDRAWING = 0.5
"""What traces count for where a generator drew all of it, and so left no seam."""
FOUND_FROM = 0.7


@dataclass(frozen=True)
class Side:
    """A comparison with its scores, and the traces in its target if those were looked for."""

    comparison: Comparison
    scores: Scores
    traces: Traces | None
    is_witnessed: bool
    """By a third picture, on which the scorer's odds can rest."""
    close_up: tuple[Traces, np.ndarray] | None = None
    """The traces round a change too small to show among the whole picture's, and its mask."""

    @property
    def disputed(self) -> np.ndarray:
        """What the target has and the source did not give; of a pasted piece, the piece."""
        return self.comparison.changed if self.scores.is_version else self.comparison.shared


def pixel_log_odds(ahead: Scores, back: Scores) -> float:
    """That the source came first, by the scorer alone."""
    if ahead.is_version:
        return (ahead.parent - ahead.root) - (back.parent - back.root)
    return math.log((ahead.donated + 1e-5) / (back.donated + 1e-5))


def cues(ahead: Side, back: Side) -> dict[str, float]:
    """Each is positive where it points from the source to the target, and changes sign with the order."""
    later, earlier = _marks(ahead), _marks(back)
    found = {name: later[name] - earlier[name] if name in later and name in earlier else 0.0 for name in WEIGHTS}
    return found | {"pixels": pixel_log_odds(ahead.scores, back.scores)}


def weigh_direction(ahead: Side, back: Side) -> tuple[Scores, Scores, float]:
    """The two sides' new scores, and the confidence in whichever order is the likelier."""
    found = cues(ahead, back)
    odds = sum(WEIGHTS[name] * value for name, value in found.items())
    doubted = 0 if ahead.is_witnessed or back.is_witnessed else SETTLED
    odds += found["pixels"] - max(-doubted, min(doubted, found["pixels"]))
    return *_with_log_odds(ahead.scores, back.scores, odds), 1 / (1 + math.exp(-abs(odds)))


def _with_log_odds(ahead: Scores, back: Scores, odds: float) -> tuple[Scores, Scores]:
    """The same chance of a link, with its direction as given."""
    if ahead.is_version:
        shift = (odds - pixel_log_odds(ahead, back)) / 2
        return replace(ahead, parent=ahead.parent + shift), replace(back, parent=back.parent - shift)
    donated, donor = (min(1, getattr(ahead, name) + getattr(back, name)) for name in ("donated", "donor"))
    donor = min(donor, donated)
    donor -= max(0, donor - 0.5) * SHARED_DONOR * math.exp(-abs(odds))
    first, second = (math.exp(min(0, one)) for one in (odds, -odds))
    return (
        replace(ahead, donated=donated * first, donor=donor * first),
        replace(back, donated=donated * second, donor=donor * second),
    )


def on_grid(mask: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The cells of a trace map that a thumbnail mask touches."""
    shares = cv2.resize(mask.astype(np.float32), grid.shape[::-1], interpolation=cv2.INTER_AREA)
    return shares >= min(0.3, shares.max())


def _marks(side: Side) -> dict[str, float]:
    features, marks = side.comparison.features, {}
    if side.scores.edits["redrawn"] > 0.5 and side.scores.is_version:
        # Generators tend to give back more local contrast and colour than they took.
        marks["vivid"] = features.get("detail.added_low", 0.0) + features.get("detail.chroma_added_mid", 0.0)
    else:
        # How exactly the changed content is found elsewhere. A clone repeats its source better than a window does.
        explained = min(1, 2 * (features.get("pieces.cloned", 0.0) + features.get("pieces.borrowed", 0.0)))
        marks["found"] = explained * math.log(
            (1.01 - FOUND_FROM) / (1.01 - max(FOUND_FROM, features.get("pieces.best", 0.0)))
        )
    if side.traces:
        traces, mask = side.close_up or (side.traces, side.disputed)
        cells = on_grid(mask, traces.pasted)
        trust = IN_A_REDRAWING if "vivid" in marks else 1
        marks |= {"pasted": trust * peak_of(traces.pasted[cells]), "filled": trust * peak_of(traces.filled[cells])}
    return marks
