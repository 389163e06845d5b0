"""The kinds of case that are made. Each takes an empty history and a source of fresh photos."""

from collections.abc import Callable

from phototrace.images import Pixels
from phototrace_training.edits import (
    cameras,
    cutouts,
    forgeries,
    geometry_edits,
    overlays,
    redrawing,
    retouching,
    tone_edits,
)
from phototrace_training.edits.catalogue import DONOR, SPLICE
from phototrace_training.edits.chance import Chance
from phototrace_training.edits.materials import Material
from phototrace_training.histories.history import History, Version

NextPhoto = Callable[[], Material]

RESTYLING = ("brightness", "contrast", "gamma", "filter", "saturation", "levels", "noise", "sharpen", "blur")
TRACELESS = 0.15
"""The share of pairs whose order is turned round. The best tools leave none of the marks that ours do."""


def family(history: History, next_photo: NextPhoto, size: int | None = None) -> None:
    """A tree of edits, with now and then a piece pasted in from another photo."""
    chance = history.chance
    members = [history.shot(next_photo())]
    size = size or round(chance.spread(3, 20))
    chain = chance.uniform(0.2, 0.8)
    while len(history.versions) < size:
        parent = members[-1] if chance.happens(chain) else chance.choice(members)
        members.append(
            _splice(history, parent, next_photo) if chance.happens(min(0.12, 1.5 / size)) else history.edit(parent)
        )
    if chance.happens(0.12):
        history.republish(chance.choice((0.4, 1)), chance.choice((0, 0.4)))


def _splice(history: History, host: Version, next_photo: NextPhoto) -> Version:
    chance = history.chance
    if chance.happens(0.25):
        return history.derive(host, forgeries.add(host.material, next_photo(), chance)[0], [SPLICE], [])
    donors = [history.shot(next_photo())]
    for _ in range(chance.weighted({0: 3.5, 1: 5, 2: 1.5, 3: 0.5})):
        donors.append(history.edit(chance.choice(donors)))
    donor = chance.choice(donors)
    pasted = cutouts.paste(host.pixels, cutouts.cut(donor.pixels, chance), chance)
    composite = history.derive(host, pasted, [SPLICE], history.pick_edits(chance.happens(0.15)))
    history.credit(donor, composite)
    return composite


def composites(history: History, next_photo: NextPhoto) -> None:
    """A few photos that lend each other pieces. Some pieces are used twice and some photos go missing."""
    chance = history.chance
    history.careful = chance.happens(0.5)
    photos = [history.shot(next_photo()) for _ in range(chance.randint(2, 5))]
    pieces: dict[Version, cutouts.Cutout] = {}
    for _ in range(chance.randint(1, len(photos) + 2)):
        host = chance.choice(photos)
        if chance.happens(0.25):
            _retouch(history, host)
            continue
        donors = chance.sample(
            [one for one in photos if one is not host], 1 + (len(photos) > 2 and chance.happens(0.12))
        )
        pixels = host.pixels
        for donor in donors:
            if donor not in pieces or chance.happens(0.4):
                pieces[donor] = cutouts.cut(
                    donor.pixels, chance, donor.material.object(chance, 0.012) if chance.happens(0.75) else None
                )
            is_band = len(donors) == 1 and chance.happens(0.08)
            pixels = (
                cutouts.swap_band(pixels, donor.pixels, chance)
                if is_band
                else cutouts.paste(pixels, pieces[donor], chance)
            )
        composite = history.derive(host, pixels, [SPLICE], ["scale"] * chance.happens(0.1))
        for donor in donors:
            history.credit(donor, composite)
    for photo in photos:
        hosted = sum(source is photo and op != DONOR for source, _, op in history.links)
        if hosted < 2 and len(history.versions) > 2 and chance.happens(0.2):
            history.forget(photo)
    if history.careful or chance.happens(0.6):
        history.republish(1, chance.choice((0, 0, 0.4)))


def _retouch(history: History, host: Version) -> None:
    if history.chance.happens(0.35):
        history.derive(host, forgeries.remove(host.material, history.chance)[0], ["inpaint"], [])
    else:
        history.derive(host, host.pixels, [], ["clone"])


def pair(history: History, next_photo: NextPhoto) -> None:
    """A photo and a worked-over edit of it, often resized, with no donor."""
    chance, photo = history.chance, next_photo()
    history.careful = chance.happens(0.6)
    first = history.shot(photo.recoloured(tone_edits.greyscale, chance) if (grey := chance.happens(0.03)) else photo)
    if grey:
        pixels, done = redrawing.colourise(first.pixels, photo.pixels, chance), "colourise"
    else:
        pixels, done = _forged(first.material, next_photo, chance)
    likelihood = {"liquify": 0.05, "recolour": 0.05, "crop": 0.15, "contrast": 0.1, "filter": 0.1, "text": 0.05}
    likelihood |= {"gamma": 0.05, "noise": 0.06}
    more = [name for name, share in (likelihood | {"scale": 0.2}).items() if chance.happens(share)]
    history.derive(first, pixels, [done], more)
    if history.careful or chance.happens(0.5):
        history.republish(1, 0.6)
        if history.careful and done != "clone" and not more and chance.happens(TRACELESS):
            history.reverse()


def _forged(photo: Material, next_photo: NextPhoto, chance: Chance) -> tuple[Pixels, str]:
    """The pixels, and the edit's name."""
    kind = chance.weighted({"add": 24, "replace": 16, "transplant": 10, "inpaint": 32, "clone": 18})
    if kind == "inpaint":
        for _ in range(chance.weighted({1: 6, 2: 2, 4: 2})):
            photo = Material(forgeries.remove(photo, chance)[0], photo.objects)
        return photo.pixels, "inpaint"
    if kind == "clone":
        cloned = (
            forgeries.add(photo, photo, chance)[0] if chance.happens(0.3) else retouching.clone(photo.pixels, chance)
        )
        return cloned, "clone"
    return getattr(forgeries, kind)(photo, next_photo(), chance)[0], SPLICE


def chain(history: History, next_photo: NextPhoto) -> None:
    """Edits by instruction, each of which draws the whole picture anew. Some undo the one before."""
    chance, photo = history.chance, next_photo()
    history.careful = True
    version, tool = history.shot(photo), redrawing.Generator.draw(chance)
    plain, added = photo.pixels, False
    for _ in range(length := chance.weighted({1: 6, 2: 1, 4: 2, 6: 2})):
        if not added:
            plain = version.pixels
        if added and chance.happens(0.6):
            pixels, added = plain, False
        else:
            pixels, added = _forged(Material(version.pixels, photo.objects), next_photo, chance)[0], True
        seed = chance.random()
        plain = tool.redraw(plain, Chance(seed))
        restyled = chance.sample(RESTYLING, 2) if length == 1 and chance.happens(0.4) else []
        version = history.derive(version, tool.redraw(pixels, Chance(seed)), ["redraw"], restyled)
    history.republish(1, 0.6)
    if chance.happens(0.5):  # Real generators leave other marks than this one, so its marks must not tell the order.
        history.reverse()


def shots(history: History, next_photo: NextPhoto) -> None:
    """Separate shots of one scene: from a camera that moved, at other exposures, or from one that is fixed."""
    chance, scene = history.chance, next_photo()
    camera = chance.weighted({cameras.moved: 6, cameras.bracketed: 3, cameras.fixed: 0.7})
    for pixels in camera(scene, chance.weighted({2: 7, 3: 1, 4: 1}), next_photo, chance):
        version = history.add(pixels)
        version.scene = scene
        if chance.happens(0.08):
            history.edit(version)
    if chance.happens(0.7):
        history.republish(1, 0.6)


def siblings(history: History, next_photo: NextPhoto) -> None:
    """Edits of a photo that is itself missing."""
    chance, lost = history.chance, history.shot(next_photo())
    for _ in range(chance.weighted({2: 4, 3: 1})):
        history.derive(
            lost, lost.pixels, [], [chance.weighted({"crop": 5, "text": 2}), *history.pick_edits(chance.happens(0.4))]
        )
    history.forget(lost)
    if chance.happens(0.4):
        history.republish(1, 0.5)


def strangers(history: History, next_photo: NextPhoto) -> None:
    """Photos under the same caption or logo."""
    chance = history.chance
    stamps = chance.sample([overlays.caption, overlays.logo, overlays.banner, overlays.screenshot], 2)
    images, seed = [next_photo().pixels for _ in range(chance.randint(2, 3))], chance.random()
    if chance.happens(0.5):
        height, width = images[0].shape[:2]
        images = [geometry_edits.resize(one, chance, width / one.shape[1], height / one.shape[0]) for one in images]
    for stamp in stamps[: chance.randint(1, 2)]:
        images = [stamp(image, Chance(seed)) for image in images]
    for version in [history.add(image) for image in images]:
        if chance.happens(0.2):
            history.edit(version)


STORIES: dict[str, Callable[[History, NextPhoto], None]] = {
    story.__name__: story for story in (family, composites, pair, chain, shots, siblings, strangers)
}
MIX = {"family": 26, "composites": 20, "pair": 26, "chain": 12, "shots": 10, "siblings": 3, "strangers": 3}
