"""Why a link runs the way that it does. Each sentence states something measured that points that way."""

import math
from collections.abc import Iterator

import numpy as np

from phototrace.matching.geometry import corners, inverse, project
from phototrace.matching.pyramid import Pyramid
from phototrace.provenance.links import Edit
from phototrace.provenance.scoring.direction import WEIGHTS, Side, cues, pixel_log_odds

TELLING = 0.5
"""The log odds that a cue must add to be given as a reason."""
FRACTIONS = {1 / 2: "half", 1 / 3: "third", 1 / 4: "quarter", 1 / 5: "fifth", 1 / 10: "tenth", 1 / 25: "edge"}
MOST_REASONS = 3


def reasons_for(ahead: Side, back: Side, source: Pyramid, target: Pyramid, edits: tuple[Edit, ...]) -> tuple[str, ...]:
    """The sides hold the scorer's own scores."""
    by_pixels = pixel_log_odds(ahead.scores, back.scores) > 2 * TELLING
    found = [*(_losses(ahead, back, source, target, edits) if by_pixels else ()), *_traces(ahead, back)]
    if by_pixels and not found:
        found = ["small differences in compression, fine detail and edges point this way"]
    return tuple(found[:MOST_REASONS]) or ("nothing in these two pictures alone settles the order",)


def _losses(ahead: Side, back: Side, source: Pyramid, target: Pyramid, edits: tuple[Edit, ...]) -> Iterator[str]:
    ours, theirs, kinds = ahead.comparison.features, back.comparison.features, {edit.kind for edit in edits}
    if "crop" in kinds and (side := _missing_side(source, target, ahead.comparison.homography)):
        yield f"the later image lacks {side}"
    if kinds & {"rotation", "shear", "perspective", "border"} and ours["canvas.plain"] > 0.6:
        yield "the later image has plain fill where the earlier one ends"
    if "added text" in kinds and ahead.comparison.changed.any():
        yield "lettering in the later image covers what the earlier one shows"
    if ours["tone.saturation"] < math.log(2.5) < theirs["tone.saturation"] - 1:
        yield "the later image lacks the colour that the earlier one has"
    if "blur" in kinds or ("scale" in kinds and ours["geometry.zoom"] < -2):
        yield "the later image lacks fine detail that the earlier one has"
    if "noise" in kinds:
        yield "the later image has grain that the earlier one lacks"
    misses = [one.get("quantiser.raw_misses_low", 0.0) for one in (ours, theirs)]
    if ours["encoding.jpeg"] and misses[0] < min(math.log(0.15), misses[1] - 0.7):
        yield "the later image is close to what the earlier one gives when saved with its JPEG settings"


def _missing_side(source: Pyramid, target: Pyramid, homography: np.ndarray) -> str | None:
    kept = (project(inverse(homography), corners(target.size)) + 0.5) / source.size
    lost = dict(zip(("left", "top", "right", "bottom"), (*kept.min(0), *(1 - kept.max(0))), strict=True))
    side = max(lost, key=lost.__getitem__)
    part = next((name for share, name in FRACTIONS.items() if lost[side] > 0.9 * share), None)
    more = ", among other parts" if sum(share > 0.04 for share in lost.values()) > 1 else ""
    return part and f"the {side} {part} of the earlier one{more}"


def _traces(ahead: Side, back: Side) -> Iterator[str]:
    added = {name: WEIGHTS[name] * value for name, value in cues(ahead, back).items()}
    origins = ahead.comparison.origins if ahead.scores.is_version and added["found"] > TELLING else {}
    if "cloned" in origins:
        yield "a changed region of the later image repeats another part of the picture"
    if ahead.is_witnessed and not ahead.scores.is_version:
        yield "another version of the later image lacks the shared piece"
    if "added" in origins:
        yield "a changed region of the later image is also found in another of the photos"
    if added["pasted"] + added["filled"] > TELLING and (ahead.scores.is_version or added["pasted"] > 0):
        what = "the changed region" if ahead.scores.is_version else "the shared piece"
        look = "pasted in" if added["pasted"] > added["filled"] or not ahead.scores.is_version else "filled in"
        if ahead.disputed.any():
            yield f"in the later image, {what} looks more {look}"
        elif ahead.scores.edits["redrawn"] >= 0.5:
            yield f"part of the later image looks more {look} than any of the earlier"
    if added["vivid"] > TELLING:
        yield "the later image is the more vivid, as a generator's work tends to be, which is weak evidence"
