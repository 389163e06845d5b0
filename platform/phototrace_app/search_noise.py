"""Whether a margin search's winner is better than chance would make it."""

import math
from collections.abc import Sequence

from phototrace.evaluation.detection import Z
from phototrace_db.runs import Run

REPEAT = "`--repeats 3` trains it and the default settings again, and compares them."


def judge_winner(search: Run, trials: Sequence[Run]) -> str:
    """By its repeats if the search made any, or else by the sampling error of the validation."""
    found, measure = search.metrics, search.config["rank_by"]
    if "gain" in found:
        low, high = found["gain_low"], found["gain_high"]
        verdict = "beats" if low > 0 else "is worse than" if high < 0 else "is within noise of"
        gain = f"{measure} {found['gain']:+.4f}, 95% interval {low:+.4f} to {high:+.4f}"
        return f"The winner {verdict} the default settings, over {found['repeats']:g} fresh seeds ({gain})."
    scores = sorted((one.metrics[f"best_{measure}"] for one in trials if one.status == "finished"), reverse=True)
    if len(scores) < 2 or measure != "precision":
        return f"Whether the winner's lead is more than noise is unknown. {REPEAT}"
    best, second = scores[:2]
    noise = Z * math.sqrt((best * (1 - best) + second * (1 - second)) / search.config["validation_quadruplets"])
    lead = f"it leads the next trial by {best - second:.4f}, and sampling alone can give {noise:.4f}"
    if best - second <= noise:
        return f"The winner is within noise: {lead}. {REPEAT}"
    return f"The winner stands out on this one seed: {lead}. {REPEAT}"
