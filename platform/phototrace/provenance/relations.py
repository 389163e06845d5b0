"""Holding the scorer's word on how two pictures are related to what is physically possible.

It learnt from made edits and made shots, and may take any unfamiliar difference for a second shot.
"""

import math
from dataclasses import replace

from phototrace.provenance.compare import Comparison
from phototrace.provenance.scorer import Scores

UNCOVERED = 0.85
"""The most confidence in a link of a kind that the evidence has not been shown to cover."""
WHOLLY_COVERED = 0.985
ALIKE = 0.4
BRACKET_LEVELS, BRACKET_RECOVERED = 60, 0.02
STILL_LEVELS, STILL_PIXELS, PASSERS_BY = 4, 0.08, 0.2


def reviewed(ahead: Comparison, back: Comparison, scores: Scores, reverse: Scores) -> Scores:
    apart = scores.same_scene * (not _could_be_two_shots(ahead, back))
    apart += scores.common_source * (not _could_be_siblings(ahead, back))
    if apart > 0.5:
        is_whole = not ahead.partial and max(one.features["canvas.covered"] for one in (ahead, back)) > 0.95
        linked = UNCOVERED * is_whole
        edits = scores.edits | {"redrawn": min(scores.edits["redrawn"], 0.5), "local change": 0.5}
        return replace(scores, same_photo=linked, same_scene=0, common_source=0, edits=edits)
    if scores.edits["redrawn"] > 0.5:  # Frames of a burst or a film can differ in the same way.
        scores = replace(scores, same_photo=min(scores.same_photo, UNCOVERED))
        return scores if scores.is_version else _pooled(scores, reverse)
    return _pooled(scores, reverse)


def _could_be_two_shots(ahead: Comparison, back: Comparison) -> bool:
    ours, theirs = ahead.features, back.features
    shift = math.exp(max(ours["tone.luma_shift"], theirs["tone.luma_shift"]))
    if (
        shift > BRACKET_LEVELS
        and math.exp(max(x["tone.recovered_highlights"] for x in (ours, theirs))) > BRACKET_RECOVERED
    ):
        return not ahead.partial
    if ours["overview.alike"] < ALIKE or ahead.partial:
        return False
    covered = sorted(one["canvas.covered"] for one in (ours, theirs))
    is_fixed = shift < STILL_LEVELS and math.exp(ours["geometry.parallax"]) < STILL_PIXELS
    return covered[0] < WHOLLY_COVERED or (is_fixed and ours["region.changed_share"] < PASSERS_BY)


def _could_be_siblings(ahead: Comparison, back: Comparison) -> bool:
    """Each must hold something that the other cannot have given: more of the scene, or lettering of its own."""
    beyond = all(one.features["canvas.covered"] < WHOLLY_COVERED for one in (ahead, back))
    return beyond or ahead.features["seam.parts"] > 0


def _pooled(scores: Scores, reverse: Scores) -> Scores:
    """A large piece may be read as the same photo or as a paste. Doubt about which is no doubt that they are linked."""
    pasted, likelier = scores.donated + reverse.donated, max(scores.donated, reverse.donated)
    linked = min(1, scores.same_photo + pasted)
    if scores.same_photo >= pasted:
        return replace(scores, same_photo=linked)
    gain = linked / likelier if likelier <= 0.5 else 1
    same_photo = min(scores.same_photo, 0.5)
    return replace(scores, same_photo=same_photo, donated=gain * scores.donated, donor=min(1, gain * scores.donor))
