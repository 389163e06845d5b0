"""Every edit that a history can hold, with what a report should call it and how common it is."""

from collections.abc import Callable
from typing import NamedTuple

from phototrace.images import Pixels
from phototrace.provenance.links import EditKind
from phototrace_training.edits import geometry_edits as geometry
from phototrace_training.edits import overlays, redrawing, retouching
from phototrace_training.edits import tone_edits as tone
from phototrace_training.edits.chance import Chance


class Operation(NamedTuple):
    apply: Callable[[Pixels, Chance], Pixels]
    kinds: tuple[EditKind, ...]
    weight: float


TONE: tuple[EditKind, ...] = ("tone or colour",)
LOCAL: tuple[EditKind, ...] = ("local change",)
OPERATIONS = {
    "scale": Operation(geometry.scale, ("scale",), 8),
    "crop": Operation(geometry.crop, ("crop",), 7),
    "flip": Operation(geometry.mirror, ("mirror",), 4),
    "rotate": Operation(geometry.rotate, ("rotation",), 5),
    "shear": Operation(geometry.shear, ("shear",), 3),
    "perspective": Operation(geometry.perspective, ("perspective",), 3),
    "brightness": Operation(tone.brightness, TONE, 4),
    "contrast": Operation(tone.contrast, TONE, 4),
    "gamma": Operation(tone.gamma, TONE, 4),
    "levels": Operation(tone.levels, TONE, 1.5),
    "saturation": Operation(tone.saturation, TONE, 4),
    "grayscale": Operation(tone.greyscale, TONE, 3),
    "filter": Operation(tone.colour_filter, TONE, 2.5),
    "darken": Operation(lambda pixels, chance: tone.to_pixels(pixels * chance.spread(0.06, 0.4)), TONE, 0.5),
    "upscale": Operation(redrawing.upscale, ("scale", "sharpen"), 0.5),
    "blur": Operation(tone.blur, ("blur",), 5),
    "sharpen": Operation(tone.sharpen, ("sharpen",), 5),
    "noise": Operation(tone.noise, ("noise",), 4.5),
    "resave": Operation(lambda pixels, _: pixels, ("recompression",), 5),
    "text": Operation(overlays.caption, ("added text",), 5),
    "logo": Operation(overlays.logo, ("paste",), 1),
    "border": Operation(overlays.border, ("border",), 3.5),
    "banner": Operation(overlays.banner, ("border", "added text"), 1.2),
    "screenshot": Operation(overlays.screenshot, ("scale", "border", "added text"), 1.5),
    "clone": Operation(retouching.clone, ("paste",), 3.5),
    "redact": Operation(retouching.redact, LOCAL, 3.5),
    "inpaint": Operation(retouching.remove, LOCAL, 2),
    "liquify": Operation(retouching.liquify, LOCAL, 0.7),
    "recolour": Operation(retouching.recolour, LOCAL, 0.7),
    "scribble": Operation(retouching.scribble, LOCAL, 0.7),
}
SPLICE, DONOR = "splice", "donor"
STORY_KINDS: dict[str, EditKind] = {SPLICE: "paste", DONOR: "paste", "redraw": "redrawn", "colourise": "tone or colour"}


def kinds_of(op: str) -> set[EditKind]:
    """What a link's `op`, such as "crop+blur", should be called. An op from another editor may give nothing."""
    names = op.split("+")
    kinds = {kind for name in names if name in OPERATIONS for kind in OPERATIONS[name].kinds}
    return kinds | {kind for name, kind in STORY_KINDS.items() if name in names}
