"""Setting aside exact and pixel-identical copies, so that a method sees each picture once."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from phototrace.images import Photo, load_photo
from phototrace.provenance.graph import Link

SHRUNK_TWIN_TOLERANCE = 2


def split_copies(photos: Sequence[Photo]) -> tuple[list[int], list[Link]]:
    """The positions of the distinct pictures that have detail, and a link to each copy from its twin.

    The positions are ordered by content, so names and order cannot sway a method. A lossy file stands for its
    lossless twins: it is the likelier source, and it holds the compression settings. Otherwise the first by name
    does, since the files differ only in metadata.
    """
    usable = [at for at, photo in enumerate(photos) if photo.has_detail]
    usable.sort(
        key=lambda at: (not photos[at].compression.lossy, photos[at].compression.steps is None, photos[at].file)
    )
    needs_full_size = _possible_shrunk_twins(photos, usable)
    first: dict[bytes, int] = {}
    links = []
    for at in usable:
        photo = photos[at]
        twin = first.setdefault(_digest(load_photo(photo.source) if at in needs_full_size else photo), at)
        if twin != at:
            links.append(Link(source=twin, target=at, confidence=1, direction_confidence=0.5, kind="copy"))
    return [first[digest] for digest in sorted(first)], links


def _digest(photo: Photo) -> bytes:
    if photo.is_clip:
        return bytes.fromhex(photo.sha256)
    digest = hashlib.sha1(f"{photo.width}x{photo.height}".encode(), usedforsecurity=False)
    digest.update(np.ascontiguousarray(photo.pixels).data)
    return digest.digest()


def _possible_shrunk_twins(photos: Sequence[Photo], usable: list[int]) -> set[int]:
    """A large JPEG is shrunk as it is decoded and a PNG afterwards, so their twins show only at full size."""
    by_size = defaultdict(list)
    for at in usable:
        if photos[at].scale > 1 and not photos[at].is_clip:
            by_size[photos[at].width, photos[at].height].append(at)
    suspects: set[int] = set()
    for group in by_size.values():
        if len({photos[at].format for at in group}) > 1:
            tiny = {at: cv2.resize(photos[at].pixels, (32, 32), interpolation=cv2.INTER_AREA) for at in group}
            for a, b in combinations(group, 2):
                alike = cv2.norm(tiny[a], tiny[b], cv2.NORM_INF) <= SHRUNK_TWIN_TOLERANCE
                if alike and photos[a].format != photos[b].format:
                    suspects.update(at for at in group if cv2.norm(tiny[a], tiny[at]) < 64)
    return suspects
