"""From a photo to its regions. With SigLIP, each is first named, and the language model goes on from the name."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import torch
from torch import Tensor

from phototrace.captioning.densecap.backbone import fit_picture
from phototrace.captioning.densecap.boxes import Size, rescale
from phototrace.captioning.densecap.network import DenseCap
from phototrace.captioning.densecap.text_space import Name
from phototrace.captioning.densecap.views import RegionView, look
from phototrace.captioning.pasted_parts import LEAST_PASTED
from phototrace.captioning.region import UNNAMED, Region
from phototrace.images import Box, Photo

SURE = 0.3
"""A name with a lower chance is not said."""


class _Seen(NamedTuple):
    view: RegionView
    name: Name
    chance: float

    @property
    def is_sure(self) -> bool:
        return self.chance >= SURE


@torch.inference_mode()
def describe(network: DenseCap, photo: Photo) -> list[Region]:
    size = photo.width, photo.height
    if network.text:
        return caption_views(network, look(network, photo.pixels), size)
    picture = fit_picture(photo.pixels, network.architecture.side)
    boxes, confidences, captions = network.describe(picture)
    boxes = rescale(boxes, (picture.shape[1], picture.shape[0]), size)
    return [
        Region(box=Box.from_corners(*box), caption=caption, confidence=confidence)
        for box, confidence, caption in zip(boxes.tolist(), confidences.tolist(), captions, strict=True)
    ]


def caption_views(network: DenseCap, views: Sequence[RegionView], size: Size) -> list[Region]:
    """Each thing gets a caption that says where it is. Two that are surely named also get one together."""
    assert network.text
    whole, *objects = (_Seen(view, *network.text.name(view.vector)) for view in views)
    # What the whole picture is named after is placed better by its own surroundings.
    is_boxed = any(one.is_sure and one.name.group == whole.name.group for one in objects)
    seen = objects if is_boxed else [whole, *objects]
    regions = [_placed(network, one, whole.view.vector, size) for one in seen]
    said = [one for one in regions if one.label or (one.pasted is not None and one.pasted >= LEAST_PASTED)]
    sure = [(one, region) for one, region in zip(seen, regions, strict=True) if one.is_sure and one is not whole]
    if len({one.name.group for one, _ in sure}) == 2:
        said.append(_together(network, sure, whole.view.vector))
    kept = _distinct(said or [max(regions, key=lambda region: region.confidence)])
    strange = round(network.text.strangeness(whole.view.vector), 2)
    return [region.model_copy(update={"strange": strange}) for region in kept]


def _placed(network: DenseCap, seen: _Seen, whole: Tensor, size: Size) -> Region:
    assert network.text
    (view, name, chance), text = seen, network.text
    around = whole if view.surroundings is None else view.surroundings
    caption = _write(network, name, around, text.settings_of(name))
    return Region(
        box=Box.from_corners(*rescale(view.box, (1, 1), size).tolist()),
        caption=caption if seen.is_sure else UNNAMED + caption.removeprefix(name.opening),
        confidence=round(view.objectness * chance, 3),
        label=name.text if seen.is_sure else None,
        label_confidence=round(chance, 3) if seen.is_sure else None,
        pasted=view.pasted and round(view.pasted, 2),
        misfit=None if view.surroundings is None else round(text.misfit(view.vector, around), 2),
    )


def _together(network: DenseCap, pair: Sequence[tuple[_Seen, Region]], whole: Tensor) -> Region:
    """What one does with the other, if that suits the picture better than any place does. Otherwise just "with"."""
    assert network.text
    (first, ours), (second, theirs) = pair
    assert ours.box and theirs.box
    caption = f"{first.name.opening} with {second.name.opening}"
    for subject, target in permutations((first.name, second.name)):
        written = _write(network, subject, whole, network.text.phrases_about([target]))
        if written.endswith(f" {target.text}"):
            caption = written
    ends = list(zip(ours.box.corners, theirs.box.corners, strict=True))
    box = Box.from_corners(*map(min, ends[:2]), *map(max, ends[2:]))
    return Region(box=box, caption=caption, confidence=round(ours.confidence * theirs.confidence / 2, 3))


def _write(network: DenseCap, name: Name, picture: Tensor, phrases: Tensor) -> str:
    """The language model may run on from "a phone" to "a phone booth", which is another thing."""
    assert network.text
    [caption] = network.write(network.text.about(name, picture, phrases), [name.opening])
    written = max((one.opening for one in network.text.names if f"{caption} ".startswith(f"{one.opening} ")), key=len)
    return name.opening + caption.removeprefix(written)


def _distinct(regions: list[Region]) -> list[Region]:
    """Of regions with one caption the first stays, which is the one that looks most pasted."""
    kept: dict[str, Region] = {}
    for region in sorted(regions, key=lambda region: region.pasted is None):
        kept.setdefault(region.caption, region)
    return sorted(kept.values(), key=lambda region: -region.confidence)
