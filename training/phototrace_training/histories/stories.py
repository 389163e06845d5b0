"""The kinds of case that are made. Each takes an empty history and a source of fresh photos."""

from collections.abc import Callable

from phototrace.images import Pixels
from phototrace_training.histories import cutouts, geometry_edits, overlays
from phototrace_training.histories.catalogue import SPLICE
from phototrace_training.histories.chance import Chance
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
            _splice(history, parent, next_photo) if chance.happens(min(0.1, 1.5 / size)) else history.edit(parent)
        )
    if chance.happens(0.12):
        history.republish(chance.choice((0.4, 1)), chance.choice((0, 0.4)))


def _splice(history: History, host: Version, next_photo: NextPhoto) -> Version:
    chance = history.chance
    if chance.happens(0.25):
        return history.derive(host, cutouts.paste(host.pixels, cutouts.cut(next_photo(), chance), chance), [SPLICE], [])
    donors = [history.add(next_photo())]
    for _ in range(chance.weighted({0: 5, 1: 4, 2: 1.5, 3: 0.5})):
        donors.append(history.edit(chance.choice(donors)))
    donor = chance.choice(donors)
    pasted = cutouts.paste(host.pixels, cutouts.cut(donor.pixels, chance), chance)
    composite = history.derive(host, pasted, [SPLICE], history.pick_edits(chance.happens(0.15)))
    history.credit(donor, composite)
    return composite


def composites(history: History, next_photo: NextPhoto) -> None:
    """A few photos that lend each other pieces. Some pieces are used twice and some photos go missing."""
    chance = history.chance
    photos = [history.add(next_photo()) for _ in range(chance.randint(2, 5))]
    pieces: dict[Version, cutouts.Cutout] = {}
    for _ in range(chance.randint(1, len(photos) + 1)):
        host = chance.choice(photos)
        donors = chance.choices(photos, k=2 if chance.happens(0.12) else 1)
        pixels = host.pixels
        for donor in donors:
            if donor not in pieces or chance.happens(0.5):
                pieces[donor] = cutouts.cut(donor.pixels, chance)
            pixels = cutouts.paste(pixels, pieces[donor], chance)
        composite = history.derive(host, pixels, [SPLICE], ["scale"] * chance.happens(0.1))
        for donor in donors:
            history.credit(donor, composite)
    for photo in photos:
        hosted = sum(source is photo and SPLICE in op for source, _, op in history.links)
        if hosted < 2 and len(history.versions) > 2 and chance.happens(0.2):
            history.forget(photo)
    if chance.happens(0.75):
        history.republish(1, chance.choice((0, 0, 0.4)))


def pair(history: History, next_photo: NextPhoto) -> None:
    """A photo and a worked-over edit of it, often resized, with no donor."""
    chance = history.chance
    photo = history.add(next_photo())
    pixels, done = photo.pixels, [SPLICE]
    if chance.happens(0.12):  # The subject stays and its surroundings are replaced.
        scene = next_photo()
        scene = geometry_edits.resize(scene, chance, pixels.shape[1] / scene.shape[1], pixels.shape[0] / scene.shape[0])
        pixels = cutouts.blend(scene, pixels, cutouts.select(pixels, chance, chance.uniform(0.3, 0.6)), chance)
    elif chance.happens(0.78):
        for _ in range(chance.weighted({1: 6, 2: 3, 3: 1})):
            pixels = cutouts.paste(pixels, cutouts.cut(next_photo(), chance), chance)
    else:
        done = []
    retouch = chance.weighted({"inpaint": 4, "clone": 3, "liquify": 2, "recolour": 1})
    likelihood = {retouch: 0.25 if done else 1, "crop": 0.25, "contrast": 0.1, "filter": 0.1, "text": 0.1, "scale": 0.5}
    history.derive(photo, pixels, done, [name for name, share in likelihood.items() if chance.happens(share)])
    if chance.happens(0.7):
        history.republish(0.9, 0.45)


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
MIX = {"family": 42, "composites": 16, "pair": 27, "strangers": 15}
