"""Searching a collection."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sqlalchemy.orm import Session

from phototrace.errors import InputError, LimitError, UnavailableError
from phototrace.images import Box, ImageFile, ImageSources, Photo, Skipped, find_images, try_load_photo
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.progress import Progress, silent, tracked
from phototrace.retrieval.entries import HashedFile
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.relatives import Relative, find_relatives
from phototrace.retrieval.results import DEFAULT_TOP, MAX_TOP, SearchMatch, SearchResult
from phototrace.retrieval.sketch import LOAD_SIDE, QUERY, Sketch
from phototrace_app.archive.indexing import DEFAULT_COLLECTION, checked_name
from phototrace_app.archive.search_model import current_model
from phototrace_app.database import transaction
from phototrace_db import collections
from phototrace_db.collection_index import PostgresIndex
from phototrace_db.collection_tables import CollectionRow
from phototrace_db.image_store import file_content

FEWEST_VERIFIED = 30
"""Even when fewer are asked for: the shortlist's order is only a guess at the best."""


def search(
    sources: ImageSources, collection: str = DEFAULT_COLLECTION, top: int = DEFAULT_TOP, progress: Progress = silent
) -> Iterator[SearchResult]:
    """A result for each query, as it is ready. What is wrong with the request itself is raised at once."""
    if not 1 <= top <= MAX_TOP:
        raise LimitError(f"a search gives from 1 to {MAX_TOP} matches, not {top}")
    files, model = find_images(sources), current_model()
    if not files:
        raise InputError("found no files to search for")
    with transaction() as session:
        _searchable(session, collection, model)
    return (_search_one(file, collection, model, top) for file in tracked(files, "Searching", len(files), progress))


def matched_files(result: SearchResult) -> tuple[list[ImageFile], list[Skipped]]:
    """The matches' files, best first. One that is no longer what was indexed is skipped."""
    files, skipped = [], []
    with transaction() as session:
        for match in result.matches:
            content = match.path or file_content(session, match.sha256)
            if _holds(file := ImageFile(match.file, content), match.sha256):
                files.append(file)
            else:
                skipped.append(Skipped(file=match.file, reason="moved, changed or deleted since it was indexed"))
    return files, skipped


def _holds(file: ImageFile, sha256: str) -> bool:
    try:
        return file.sha256() == sha256
    except OSError:
        return False


def _searchable(session: Session, name: str, model: SearchModel) -> CollectionRow:
    collection = collections.find_collection(session, checked_name(name))
    if not collections.is_current(session, collection, model):
        raise UnavailableError(
            f"the search model has changed since {name!r} was indexed; "
            f"rebuild it with `phototrace index --collection {name!r}`"
        )
    return collection


def _search_one(file: ImageFile, name: str, model: SearchModel, top: int) -> SearchResult:
    result, photo = SearchResult(file=file.name, collection=name, model=model.id), try_load_photo(file, LOAD_SIDE)
    if not isinstance(photo, Photo) or not photo.has_detail:
        return result.model_copy(update={"skipped": photo.reason if isinstance(photo, Skipped) else TOO_LITTLE_DETAIL})
    query = Sketch.of(photo.pixels, model, QUERY)
    with transaction() as session:
        session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        collection = _searchable(session, name, model)
        relatives = find_relatives(PostgresIndex(session, collection), query, max(top + 1, FEWEST_VERIFIED))
        copy = collections.image_ids(session, collection, [photo.sha256]).get(photo.sha256)
        matches = _matches(session, {one.image: one for one in relatives}, copy)
    found = {"matches": matches[:top], "more": len(matches) > top, "images_searched": collection.images}
    return result.model_copy(update=found | {"sha256": photo.sha256})


def _matches(session: Session, relatives: dict[int, Relative], copy: int | None) -> tuple[SearchMatch, ...]:
    """One for each file: an image that is held twice is listed twice."""
    rows = collections.images_with_files(session, [*relatives, *([] if copy is None else [copy])])
    names = {image: HashedFile.name_at(location) for image, *_, location in reversed(rows)}
    matches = []
    for image, sha256, width, height, location in rows:
        path = HashedFile.path_at(location)
        match = SearchMatch(
            file=HashedFile.name_at(location), sha256=sha256, path=path, missing=bool(path and not _exists(path))
        )
        if image != copy:
            found = relatives[image]
            facts = {"score": round(found.score, 4), "relation": found.relation, "inliers": found.verdict.inliers}
            via = names.get(found.via.image) if found.via else None
            match = match.model_copy(update=facts | {"via": via, "region": _region(found, width, height)})
        matches.append(match)
    return tuple(sorted(matches, key=lambda match: -match.score))


def _exists(path: Path) -> bool:
    return os.access(path, os.F_OK)  # Unlike Path.exists, it does not raise for a folder that may not be entered.


def _region(found: Relative, width: int, height: int) -> Box | None:
    if found.verdict.kind != "part":
        return None
    outline = np.clip((found.verdict.their_outline() + 0.5) / found.sketch.size, 0, 1) * (width, height)
    return Box.from_corners(*outline.min(0), *outline.max(0))
