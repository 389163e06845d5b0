"""Teaching the graphics judge, on pairs of photos that share either a pasted piece or a stamped graphic."""

from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

from phototrace.errors import InputError
from phototrace.images import Pixels, find_images, load_photos
from phototrace.images.encode import to_jpeg
from phototrace.matching.geometry import Homography, inverse, project, resizing, size_of
from phototrace.matching.graphics import GraphicsJudge, cues_of
from phototrace.matching.overlap import Overlap
from phototrace.matching.verify import MIN_PART_PIXELS
from phototrace.parallel import map_threads
from phototrace.progress import Progress, silent
from phototrace.retrieval.sketch import FINER_PIXELS, STORED, decode_view, encode_view, view_of
from phototrace_training.edits import cutouts, overlays
from phototrace_training.edits.catalogue import OPERATIONS
from phototrace_training.edits.chance import Chance

PHOTO_SIDE = 512
MIN_PHOTOS = 10
MIN_CORNERS = 5
TONE_EDITS = ("brightness", "contrast", "gamma", "blur", "sharpen")

Pair = tuple[Pixels, Pixels, np.ndarray, Homography]
"""Two images, the mask of what they share in the first, and the way from the second to the first."""


def learn_graphics_judge(photos: Path, pairs: int = 3000, seed: int = 0, progress: Progress = silent) -> GraphicsJudge:
    loaded, _ = load_photos(find_images(photos), PHOTO_SIDE, progress)
    usable = [photo.pixels for photo in loaded if min(photo.pixels.shape[:2]) >= PHOTO_SIDE // 3]
    if len(usable) < MIN_PHOTOS:
        raise InputError(f"{photos} needs at least {MIN_PHOTOS} photos of {PHOTO_SIDE // 3} pixels a side")
    made = map_threads(lambda n: _example(usable, Chance(f"{seed}/{n}")), range(pairs), "Making pairs", progress)
    cues, is_photograph = map(np.array, zip(*filter(None, made), strict=True))
    return _fit(cues, is_photograph, seed)


def _fit(cues: np.ndarray, is_photograph: np.ndarray, seed: int) -> GraphicsJudge:
    mean, deviation = cues.mean(0), cues.std(0)
    network = MLPClassifier((16,), "tanh", solver="lbfgs", alpha=3, max_iter=2000, tol=1e-3, random_state=seed)
    network.fit((cues - mean) / deviation, is_photograph)
    (hidden, weights), (hidden_bias, bias) = network.coefs_, network.intercepts_
    return GraphicsJudge(hidden / deviation[:, None], hidden_bias - mean / deviation @ hidden, weights[:, 0], bias)


def _example(photos: list[Pixels], chance: Chance) -> tuple[np.ndarray, bool] | None:
    """None where a search would not have found the pair anyway."""
    share = chance.weighted({_sharing_a_graphic: 5, _sharing_a_piece: 4, _sharing_a_host: 1.2})
    one, other = chance.sample(photos, 2)
    first, second, mask, between = share(one, other, chance)
    corners = cv2.goodFeaturesToTrack(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY), 30, 0.03, 6, mask=mask)
    if corners is None or len(corners) < MIN_CORNERS:
        return None
    (ours, to_ours), (theirs, to_theirs) = _as_met(first, chance, chance.happens(0.5)), _as_met(second, chance, False)
    error = np.eye(3)
    error[:2, 2] = chance.arrays().normal(0, 0.3, 2)
    overlap = Overlap.of(ours, theirs, error @ to_ours @ between @ inverse(to_theirs))
    region = overlap.region(project(to_ours, corners[:, 0]))
    enough = np.count_nonzero(region) >= MIN_PART_PIXELS
    return (cues_of(overlap, region, size_of(theirs)), share is not _sharing_a_graphic) if enough else None


def _as_met(pixels: Pixels, chance: Chance, as_query: bool) -> tuple[np.ndarray, Homography]:
    """The view of an image after some more editing, and the way to it."""
    warp, size = np.eye(3), size_of(pixels)
    if chance.happens(0.3):
        warp[:2] = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), chance.gauss(0, 7), chance.spread(0.8, 1.15))
        pixels = cv2.warpAffine(pixels, warp[:2], size)
    if chance.happens(0.4):
        pixels = OPERATIONS[chance.choice(TONE_EDITS)].apply(pixels, chance)
    grey = decode_view(to_jpeg(pixels, chance.randint(55, 95)))
    view = view_of(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), FINER_PIXELS if as_query else STORED.pixels)
    return view if as_query else decode_view(encode_view(view)), resizing(size, size_of(view)) @ warp


def _sharing_a_piece(donor: Pixels, host: Pixels, chance: Chance) -> Pair:
    mask = cutouts.select(donor, chance, chance.spread(0.015, 0.3))
    x, y, width, height = cv2.boundingRect(mask)
    centre, warp = np.array((x + width / 2, y + height / 2)), np.eye(3)
    warp[:2] = cv2.getRotationMatrix2D(centre, chance.gauss(0, 8), chance.spread(0.5, 1.4))
    warp[:2, 2] += chance.arrays().uniform(0.12, 0.88, 2) * size_of(host) - centre
    layer, where = (cv2.warpAffine(one, warp[:2], size_of(host)) for one in (donor, mask))
    return donor, cutouts.blend(host, layer, where, chance), cv2.erode(mask, np.ones((9, 9))), inverse(warp)


def _sharing_a_host(host: Pixels, donor: Pixels, chance: Chance) -> Pair:
    """All but a large piece is shared, which leaves much the shape of a screenshot's frame."""
    mask = cutouts.select(host, chance, chance.uniform(0.1, 0.6))
    edited = cutouts.blend(host, cv2.resize(donor, size_of(host), interpolation=cv2.INTER_AREA), mask, chance)
    for name in chance.sample(TONE_EDITS, 2):
        edited = OPERATIONS[name].apply(edited, chance)
    border, seed = overlays.border if chance.happens(0.3) else lambda pixels, _: pixels, chance.random()
    shared = border(np.dstack([~mask] * 3), Chance(seed))[..., 0]
    return border(host, Chance(seed)), border(edited, Chance(seed)), shared.copy(), np.eye(3)


def _sharing_a_graphic(first: Pixels, second: Pixels, chance: Chance) -> Pair:
    stamps = {overlays.caption: 2, overlays.letters: 4, overlays.logo: 2, overlays.emblem: 3}
    frames = {overlays.banner: 1, overlays.screenshot: 1.5, overlays.border: 0.5}
    stamp, seed = chance.weighted({**stamps, **frames}), chance.random()
    a, b = (stamp(one, Chance(seed)) for one in (first, cv2.resize(second, size_of(first), None, 0, 0, cv2.INTER_AREA)))
    shared = (a != first).any(2) if stamp in stamps else (a == b).all(2)
    return a, b, shared.astype(np.uint8), np.eye(3)
