"""The kinds of case that are made. Each takes an empty history and a source of fresh photos."""

from collections.abc import Callable

from phototrace.images import Pixels
from phototrace_training.edits import cutouts, geometry_edits, overlays, retouching
from phototrace_training.edits.catalogue import DONOR, SPLICE
from phototrace_training.edits.chance import Chance
from phototrace_training.histories.history import History, Version

NextPhoto = Callable[[], Pixels]


def family(history: History, next_photo: NextPhoto, size: int | None = None) -> None:
    """A tree of edits, with now and then a piece pasted in from another photo."""
    chance = history.chance
    members = [history.add(next_photo())]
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
        return history.derive(host, cutouts.paste(host.pixels, cutouts.cut(next_photo(), chance), chance), [SPLICE], [])
    donors = [history.add(next_photo())]
    for _ in range(chance.weighted({0: 3.5, 1: 5, 2: 1.5, 3: 0.5})):
        donors.append(history.edit(chance.choice(donors)))
    donor = chance.choice(donors)
    pasted = cutouts.paste(host.pixels, cutouts.cut(donor.pixels, chance), chance)
    composite = history.derive(host, pasted, [SPLICE], history.pick_edits(chance.happens(0.15)))
    history.credit(donor, composite)
    return composite


def _original(history: History, next_photo: NextPhoto, staged: float) -> Version:
    """Real subjects have outlines as crisp as a paste's. A share of originals are given such a subject."""
    chance, pixels = history.chance, next_photo()
    if not chance.happens(staged):
        return history.add(pixels)
    placed = cutouts.place(pixels, cutouts.cut(next_photo(), chance), chance)
    version = history.add(cutouts.blend(pixels, placed.pixels, placed.mask, chance))
    version.subject = placed.mask if placed.mask.any() else None
    return version


def composites(history: History, next_photo: NextPhoto) -> None:
    """A few photos that lend each other pieces. Some pieces are used twice and some photos go missing."""
    chance = history.chance
    history.careful = chance.happens(0.5)
    photos = [_original(history, next_photo, 0.4) for _ in range(chance.randint(2, 5))]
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
                pieces[donor] = cutouts.cut(donor.pixels, chance, donor.subject if chance.happens(0.85) else None)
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
        history.derive(host, retouching.remove(host.pixels, history.chance, host.subject), ["inpaint"], [])
    else:
        history.derive(host, host.pixels, [], ["clone"])


def pair(history: History, next_photo: NextPhoto) -> None:
    """A photo and a worked-over edit of it, often resized, with no donor."""
    chance = history.chance
    history.careful = chance.happens(0.4)
    photo = _original(history, next_photo, 0.15)
    pixels, done = photo.pixels, [SPLICE]
    if chance.happens(0.14):  # The subject stays and its surroundings are replaced.
        scene = next_photo()
        scene = geometry_edits.resize(scene, chance, pixels.shape[1] / scene.shape[1], pixels.shape[0] / scene.shape[0])
        pixels = cutouts.blend(scene, pixels, cutouts.select(pixels, chance, chance.uniform(0.3, 0.6)), chance)
    elif chance.happens(0.07):
        pixels = cutouts.swap_band(pixels, next_photo(), chance)
    elif photo.subject is not None and chance.happens(0.3):
        pixels, done = retouching.remove(pixels, chance, photo.subject), ["inpaint"]
    elif chance.happens(0.8):
        for _ in range(chance.weighted({1: 6, 2: 3, 3: 1})):
            pixels = cutouts.paste(pixels, cutouts.cut(next_photo(), chance), chance)
    else:
        done = []
    retouch = chance.weighted({"inpaint": 4, "clone": 3, "liquify": 2, "recolour": 1})
    likelihood = {retouch: 0.25 if done else 1, "crop": 0.25, "contrast": 0.1, "filter": 0.1, "text": 0.1, "scale": 0.5}
    history.derive(photo, pixels, done, [name for name, share in likelihood.items() if chance.happens(share)])
    if history.careful or chance.happens(0.6):
        history.republish(0.95, 0.45)


def strangers(history: History, next_photo: NextPhoto) -> None:
    """Images that look related and are not: two shots of a scene, or photos under the same caption or logo."""
    chance = history.chance
    if chance.happens(0.5):
        scene = next_photo()
        images = [geometry_edits.second_shot(scene, chance) for _ in range(2)]
    else:
        stamps, seed = (
            chance.sample([overlays.caption, overlays.logo, overlays.banner, overlays.screenshot], 2),
            chance.random(),
        )
        images = [next_photo() for _ in range(chance.randint(2, 3))]
        if chance.happens(0.5):
            height, width = images[0].shape[:2]
            images = [geometry_edits.resize(one, chance, width / one.shape[1], height / one.shape[0]) for one in images]
        for stamp in stamps[: chance.randint(1, 2)]:
            images = [stamp(image, Chance(seed)) for image in images]
    for version in [history.add(image) for image in images]:
        if chance.happens(0.2):
            history.edit(version)


STORIES: dict[str, Callable[[History, NextPhoto], None]] = {
    "family": family,
    "composites": composites,
    "pair": pair,
    "strangers": strangers,
}
MIX = {"family": 32, "composites": 28, "pair": 28, "strangers": 12}
