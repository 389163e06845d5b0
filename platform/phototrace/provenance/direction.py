"""Which of two pictures came first, where the marks of saving do not settle it: the one that looks less worked on.

The scorer and the traces head learnt from made edits. The few weights here say how far each is to be trusted on real
ones, and `benchmarks/direction_weights.py` fits them.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from phototrace.provenance.compare import Comparison
from phototrace.provenance.scorer import Scores
from phototrace.traces.heatmaps import Traces, peak_of

WEIGHTS = {"pixels": 0.5, "cloned": 2.0, "region": 0.3, "peak": 0.3, "redrawn": 0.0, "vividness": 0.0}


@dataclass(frozen=True)
class Side:
    """A comparison with its scores, and the traces in its target if those were looked for."""

    comparison: Comparison
    scores: Scores
    traces: Traces | None

    @property
    def disputed(self) -> np.ndarray:
        """What the target has and the source did not give; of a pasted piece, the piece."""
        return self.comparison.changed if self.scores.is_version else self.comparison.shared


def pixel_log_odds(ahead: Scores, back: Scores) -> float:
    """That the source came first, by the scorer alone."""
    if ahead.is_version:
        return (ahead.parent - ahead.root) - (back.parent - back.root)
    return math.log((ahead.donated + 1e-3) / (back.donated + 1e-3))


def cues(ahead: Side, back: Side) -> dict[str, float]:
    """Each is positive where it points from the source to the target, and changes sign with the order."""
    later, earlier = _marks(ahead), _marks(back)
    redrawn = (ahead.scores.edits["redrawn"] + back.scores.edits["redrawn"]) / 2
    found = {name: later[name] - earlier[name] for name in later if name in earlier}
    for name in found.keys() & {"redrawn", "vividness"}:
        found[name] *= redrawn
    return found | {"pixels": pixel_log_odds(ahead.scores, back.scores)}


def weigh_direction(ahead: Side, back: Side) -> tuple[Scores, Scores, float]:
    """The two sides' new scores, and the confidence in whichever order is the likelier."""
    found = cues(ahead, back)
    odds = sum(WEIGHTS[name] * value for name, value in found.items())
    return *_with_log_odds(ahead.scores, back.scores, odds), 1 / (1 + math.exp(-abs(odds)))


def _with_log_odds(ahead: Scores, back: Scores, odds: float) -> tuple[Scores, Scores]:
    """The same chance of a link, with its direction as given."""
    if ahead.is_version:
        shift = (odds - pixel_log_odds(ahead, back)) / 2
        return replace(ahead, parent=ahead.parent + shift), replace(back, parent=back.parent - shift)
    donated, donor = (min(1, getattr(ahead, name) + getattr(back, name)) for name in ("donated", "donor"))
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
    features = side.comparison.features
    marks = {"cloned": features.get("pieces.cloned", 0.0), "vividness": features["tone.slope"]}
    if side.traces:
        forged = side.traces.forged
        inside = forged[on_grid(side.disputed, forged)]
        marks |= {"region": peak_of(inside), "peak": side.traces.peak, "redrawn": float(side.traces.redrawn.mean())}
    return marks
