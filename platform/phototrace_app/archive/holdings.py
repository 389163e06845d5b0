"""From a collection's images to the files that hold them, and to pictures of them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

import cv2
from sqlalchemy.orm import Session

from phototrace.images import ImageFile, Photo, Skipped, find_images, try_load_photo
from phototrace.images.encode import thumbnail_uri
from phototrace.retrieval.entries import HashedFile
from phototrace.retrieval.results import CROWD, Holding
from phototrace.retrieval.sketch import decode_view
from phototrace_app.database import transaction
from phototrace_db import collection_groups, collections
from phototrace_db.image_store import file_content

THUMBNAIL_SIDE = 240


def holdings(
    session: Session, images: Collection[int], apart: int | None = None, with_near_copies: bool = True
) -> dict[int, list[Holding]]:
    """For each image, its files and those of its near-copies, but for the image set `apart`. A crowd is one holding."""
    leader_of = {image: image for image in images}
    leader_of |= collection_groups.near_copies(session, images) if with_near_copies else {}
    crowds = {leader for image, leader in leader_of.items() if image != leader}
    leader_of = {image: leader for image, leader in leader_of.items() if image != apart}
    files = defaultdict(list)
    for image, sha256, width, height, location in collections.images_with_files(session, leader_of):
        path, name = HashedFile.path_at(location), HashedFile.name_at(location)
        missing = bool(path and not os.access(path, os.F_OK))
        files[leader_of[image]].append(
            Holding(file=name, sha256=sha256, path=path, missing=missing, size=(width, height))
        )
    return {image: [_as_one(held)] if image in crowds or len(held) >= CROWD else held for image, held in files.items()}


def _as_one(held: list[Holding]) -> Holding:
    shown = max(held, key=lambda one: (not one.missing, one.size[0] * one.size[1]))
    return shown.model_copy(update={"near_copies": tuple(one.file for one in held if one is not shown)})


def held_files(held: Iterable[Holding]) -> tuple[list[ImageFile], list[Skipped]]:
    """One that is no longer what was indexed is skipped."""
    files, skipped = [], []
    with transaction() as session:
        for one in held:
            file = ImageFile(one.file, one.path or file_content(session, one.sha256))
            with suppress(OSError):
                if file.sha256() == one.sha256:
                    files.append(file)
                    continue
            skipped.append(Skipped(file=one.file, reason="moved, changed or deleted since it was indexed"))
    return files, skipped


def with_short_names(files: Sequence[ImageFile], first: Sequence[ImageFile] = ()) -> list[ImageFile]:
    """Without their folders, which a report that is passed on must not show. Those `first` are not repeated."""
    others = (file for file in files if not any(_is_same_file(file, one) for one in first))
    return find_images([*first, *(replace(file, name=PurePath(file.name).name) for file in others)])


def _is_same_file(a: ImageFile, b: ImageFile) -> bool:
    if isinstance(a.content, Path) and isinstance(b.content, Path):
        return a.content.samefile(b.content)
    return PurePath(a.name).name == PurePath(b.name).name and a.read() == b.read()


def thumbnail(held: Holding) -> str:
    """A `data:` address. Where the file has gone, it is of the grey view that the collection keeps."""
    for file in held_files([held])[0]:
        if isinstance(photo := try_load_photo(file, THUMBNAIL_SIDE), Photo):
            return thumbnail_uri(photo.pixels, THUMBNAIL_SIDE)
    with transaction() as session:
        view = collections.stored_view(session, held.sha256)
    return thumbnail_uri(cv2.cvtColor(decode_view(view), cv2.COLOR_GRAY2RGB), THUMBNAIL_SIDE) if view else ""
