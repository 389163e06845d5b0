"""The paper's forged set, made automatically: objects pasted where the Normal Rules say that they do not belong."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from phototrace.captioning.genome.layout import Origin, TrueRegion, read_sources
from phototrace.captioning.genome.reading import RegionSet
from phototrace.captioning.genome.writing import MAX_SIDE, NewImage, write_region_set
from phototrace.commonsense.rules import DEFAULT_SET
from phototrace.errors import InputError
from phototrace.images import Pixels, load_photo
from phototrace.images.encode import shrink
from phototrace.progress import Progress, silent, tracked
from phototrace_app.checking.judging import pair_oddness
from phototrace_training.densecap.misfits import Catalogue, Occurrence
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.cutouts import Cutout, blend, cut, place

PAPER_COUNT = 113
LEAST_ODDNESS = 1.5
IMAGES_READ = 5000
TRIES = 200
OUTLINE_SIDE = 128
LEAST_FILL = 0.25
"""Of the object's box. An outline that fills less has lost the object."""
LEAST_SHARE = 0.05
MARGIN = 0.15
"""A caption names the place too, so its box takes in this much of the surroundings."""


def make_forgeries(
    regions: RegionSet,
    folder: Path,
    count: int = PAPER_COUNT,
    rule_set: str = DEFAULT_SET,
    least_oddness: float = LEAST_ODDNESS,
    seed: int = 0,
    progress: Progress = silent,
) -> None:
    """Each forgery has one box and one caption, as in the paper."""
    if regions.origin.content == "forged":
        raise InputError(f"{regions.file.parent} holds forgeries already; give genuine photos")

    def images() -> Iterator[NewImage]:
        catalogue = Catalogue(islice(regions.read(progress), IMAGES_READ))
        if not (pairs := catalogue.misfits(partial(pair_oddness, rule_set=rule_set), least_oddness)):
            raise InputError(
                f"the rule set {rule_set} finds none of the {len(catalogue.things)} things in these photos odd in any "
                f"of their {len(catalogue.places)} places; give more varied photos, more rules or a lower --oddness"
            )
        photos = read_sources(regions.file.parent)
        for number in tracked(range(count), "Forging", count, progress):
            forgery = _forgery(catalogue, pairs, Chance(f"{seed} {number}"))
            yield replace(forgery, sources=[photo for one in forgery.sources for photo in photos.get(one, [one])])

    labels = f"model-labelled: pasted and captioned by phototrace, from regions {regions.origin.labels or 'as given'}"
    write_region_set(folder, images(), Origin(content="forged", labels=labels))


def _forgery(catalogue: Catalogue, pairs: list[tuple[str, str]], chance: Chance) -> NewImage:
    for _ in range(TRIES):
        thing, where = chance.choice(pairs)
        donor, host = chance.choice(catalogue.things[thing]), chance.choice(catalogue.places[where])
        if (piece := cut_out(*_open(donor), chance)) is None:
            continue
        pixels, window = _open(host)
        if pasted := paste_into(pixels, window, piece, chance):
            region = TrueRegion(pasted[1], catalogue.caption(thing, where))
            return NewImage(pasted[0], [region], [host.file.name, donor.file.name])
    raise InputError("no object in these photos has an outline that can be cut out; give more photos")


Window = tuple[slice, slice]


def _open(occurrence: Occurrence) -> tuple[Pixels, Window]:
    photo = load_photo(occurrence.file, MAX_SIDE)
    left, top, right, bottom = (round(side / photo.scale) for side in occurrence.corners)
    return photo.pixels, (slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1)))


def cut_out(pixels: Pixels, window: Window, chance: Chance) -> Cutout | None:
    """The object in the window, told from what lies around it by GrabCut."""
    box = np.zeros(pixels.shape[:2], np.uint8)
    box[window] = 255
    left, top, right, bottom = _with_margin(box)
    near, box = pixels[top:bottom, left:right], box[top:bottom, left:right]
    small = shrink(near, OUTLINE_SIDE)
    inside = cv2.resize(box, small.shape[1::-1]) > 0
    if min(inside.sum(), (~inside).sum()) < OUTLINE_SIDE:
        return None
    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    cv2.setRNGSeed(chance.getrandbits(31))
    cv2.grabCut(small, labels, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    _, parts = cv2.connectedComponents((labels == cv2.GC_PR_FGD).view(np.uint8))
    sizes = np.bincount(parts.ravel(), minlength=2)[1:]
    if sizes.max() < LEAST_FILL * inside.sum():
        return None
    mask = cv2.resize((parts == 1 + sizes.argmax()).astype(np.float32), box.shape[::-1]) > 0.5
    return cut(near, chance, mask.view(np.uint8) * np.uint8(255))


def paste_into(
    host: Pixels, window: Window, piece: Cutout, chance: Chance
) -> tuple[Pixels, tuple[int, int, int, int]] | None:
    """The forgery and its box's corners, or None if the piece came out too small to caption."""
    zoom = chance.uniform(0.45, 0.7) * min(np.divide(host[window].shape[:2], piece.mask.shape))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    size = [max(1, round(zoom * side)) for side in piece.mask.shape[::-1]]
    placed = place(
        host[window],
        Cutout(*(cv2.resize(one, size, interpolation=method) for one in (piece.pixels, piece.mask))),
        chance,
    )
    forged, mask = host.copy(), np.zeros(host.shape[:2], np.uint8)
    forged[window], mask[window] = blend(host[window], placed.pixels, placed.mask, chance), placed.mask
    _, _, width, height = cv2.boundingRect(mask)
    return (forged, _with_margin(mask)) if width * height >= LEAST_SHARE * mask.size else None


def _with_margin(mask: np.ndarray) -> tuple[int, int, int, int]:
    x, y, width, height = cv2.boundingRect(mask)
    across, down = round(MARGIN * width), round(MARGIN * height)
    return (
        max(0, x - across),
        max(0, y - down),
        min(mask.shape[1], x + width + across),
        min(mask.shape[0], y + height + down),
    )
