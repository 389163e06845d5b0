"""The edits along a link, in words and with their amounts."""

import math
from collections.abc import Iterator

from phototrace.matching.geometry import Homography, Pose, covered_share, inverse
from phototrace.matching.pyramid import Features, Pyramid
from phototrace.provenance.comparing.compare import Comparison
from phototrace.provenance.links import Edit, EditKind
from phototrace.provenance.scoring.change_names import share_of

LIKELY, PLAINLY_REDRAWN = 0.65, 0.9
ALL_OVER = "fine detail differs all over the picture"
REDRAWN_SLACK = 6
"""A generator moves things a little, which is no turn or shear."""
MIN_DEGREES = 0.5
MIN_RESCALE = 0.015
MIN_PERSPECTIVE = 0.015
MIN_CANVAS_SHARE = 0.004
MIN_DETAIL_CHANGE = 0.04
TONE_LEVELS = 3


def describe_edits(
    comparison: Comparison,
    source: Pyramid,
    target: Pyramid,
    homography: Homography,
    odds: dict[EditKind, float],
    local: list[Edit],
) -> tuple[Edit, ...]:
    """Geometry is measured; `odds`, from the scorer, says which other kinds of edit were made to the whole picture."""
    sizes = [(one.photo.width, one.photo.height) for one in (source, target)]
    kept, covered = covered_share(inverse(homography), sizes[1], sizes[0]), covered_share(homography, *sizes)
    detail = max(0, 1 + math.sinh(comparison.features.get("detail.gain_mid", 0)) / 10)
    amounts: dict[EditKind, str | None] = {
        "crop": f"{kept:.0%} of the picture kept" if kept < 1 - MIN_CANVAS_SHARE else None,
        "border": f"{1 - covered:.0%} of the new canvas" if covered < 1 - MIN_CANVAS_SHARE else None,
        "tone or colour": _tone(comparison.features),
        "blur": f"fine detail at {detail:.0%} of its strength" if detail < 1 - MIN_DETAIL_CHANGE else None,
        "sharpen": f"fine detail at {detail:.0%} of its strength" if detail > 1 + MIN_DETAIL_CHANGE else None,
        "noise": _noise(comparison.features),
        "added text": None if local else "beside the picture, or too faint to outline",
        "redrawn": ALL_OVER if odds["redrawn"] > PLAINLY_REDRAWN else None,
    }
    slack = REDRAWN_SLACK if odds["redrawn"] > 0.5 else 1
    edits = list(describe_pose(Pose.of(homography, sizes[0]), slack))
    edits += [Edit(kind=kind, amount=amount) for kind, amount in amounts.items() if amount and odds[kind] > LIKELY]
    edits += [Edit(kind="negative", amount="tones reversed")] * (source.negated != target.negated) + local
    if 0.5 < odds["redrawn"] <= PLAINLY_REDRAWN and not local:
        edits.append(Edit(kind="changed", amount=ALL_OVER))
    if odds["recompression"] > LIKELY or not edits:
        edits.append(Edit(kind="recompression", amount=_saving(target)))
    return tuple(edits)


def describe_donation(comparison: Comparison, source: Pyramid, homography: Homography) -> tuple[Edit, ...]:
    """The paste, then what was done to the piece."""
    pose = Pose.of(homography, (source.photo.width, source.photo.height))
    moves = (edit for edit in describe_pose(pose, slack=4) if edit.kind in ("mirror", "rotation", "scale"))
    how = "".join(f"; {edit.kind} {edit.amount}" for edit in moves)
    return (Edit(kind="paste", amount=f"{share_of(comparison.shared)}{how}"),)


def describe_pose(pose: Pose, slack: float = 1) -> Iterator[Edit]:
    upside_down = pose.mirrored and abs(pose.rotation) > 135
    if pose.mirrored:
        yield Edit(kind="mirror", amount="top to bottom" if upside_down else "left to right")
    # A change of perspective turns, slants and stretches the middle a little by itself.
    tilt = pose.perspective if pose.perspective > MIN_PERSPECTIVE * slack else 0
    if tilt:
        yield Edit(kind="perspective", amount=f"one side {tilt:.0%} larger than the other")
    turn = (pose.rotation if not upside_down else pose.rotation % 360 - 180) or 0.0
    if abs(turn) > (4 if tilt else MIN_DEGREES * slack):
        yield Edit(kind="rotation", amount=f"{abs(turn):.1f} degrees {'clockwise' if turn > 0 else 'anticlockwise'}")
    if abs(pose.shear) > (7 if tilt else MIN_DEGREES * slack):
        yield Edit(kind="shear", amount=f"{abs(pose.shear):.1f} degrees")
    if max(abs(math.log(pose.scale_x)), abs(math.log(pose.scale_y))) > (0.12 if tilt else MIN_RESCALE * slack):
        even = abs(math.log(pose.scale_x / pose.scale_y)) < MIN_RESCALE * slack
        across, down = f"{pose.scale_x:.0%}", f"{pose.scale_y:.0%}"
        yield Edit(kind="scale", amount=f"to {across}" if even else f"to {across} across and {down} down")


def _tone(features: Features) -> str:
    shift, slope = (2 * math.sinh(features[f"tone.{name}"]) for name in ("offset", "slope"))
    colour = math.exp(math.sinh(features["tone.colourfulness"]) / 10)
    is_grey = features["tone.saturation"] < math.log(2.5) and colour < 0.5
    changes = {
        f"{'brighter' if shift > 0 else 'darker'} by {abs(shift):.0f} levels of 255": abs(shift) > TONE_LEVELS,
        # A fit that loses all contrast, or more, has failed: the picture is still there to be matched.
        f"contrast {slope / 128:+.0%}": abs(slope) > 2 * TONE_LEVELS and slope > -128,
        "turned grey": is_grey,
        f"saturation {colour - 1:+.0%}": not is_grey and abs(colour - 1) > 0.12,
    }
    moved = max(math.exp(features["tone.luma_shift"]), math.exp(features["tone.chroma_shift"]))
    return ", ".join(words for words, seen in changes.items() if seen) or f"colours moved by {moved:.0f} levels of 255"


def _noise(features: Features) -> str | None:
    if features.get("detail.added_in_calm_mid", 0) <= 0:
        return None
    return f"about {math.exp(features['detail.left_mid'] / 2):.0f} levels of 255"


def _saving(target: Pyramid) -> str:
    photo = target.photo
    if photo.compression.quality is not None:
        return f"saved as JPEG at about quality {photo.compression.quality}"
    return f"saved as {photo.format}"
