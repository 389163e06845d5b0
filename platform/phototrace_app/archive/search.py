"""Searching a collection."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from phototrace.errors import InputError, LimitError, UnavailableError
from phototrace.images import Box, ImageFile, ImageSources, Photo, Skipped, find_images, try_load_photo
from phototrace.images.photo import TOO_LITTLE_DETAIL
from phototrace.progress import Progress, silent, tracked
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.relatives import Relative, find_relatives
from phototrace.retrieval.results import DEFAULT_TOP, MAX_TOP, SearchMatch, SearchResult
from phototrace.retrieval.sketch import LOAD_SIDE, Sketch
from phototrace_app.archive.holdings import holdings
from phototrace_app.archive.indexing import DEFAULT_COLLECTION, checked_name
from phototrace_app.archive.search_model import current_model
from phototrace_app.database import transaction
from phototrace_db import collections
from phototrace_db.collection_index import PostgresIndex
from phototrace_db.collection_tables import CollectionRow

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
        searchable(session, collection, model)
    return (_search_one(file, collection, model, top) for file in tracked(files, "Searching", len(files), progress))


def searchable(session: Session, name: str, model: SearchModel) -> CollectionRow:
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
    query = Sketch.of_query(photo.pixels, model)
    with transaction() as session:
        session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        collection = searchable(session, name, model)
        relatives = find_relatives(PostgresIndex(session, collection), query, max(top + 1, FEWEST_VERIFIED))
        copy = collections.image_ids(session, collection, [photo.sha256]).get(photo.sha256)
        matches = _matches(session, {one.image: one for one in relatives}, copy)
    found = {"matches": matches[:top], "more": len(matches) > top, "images_searched": collection.images}
    return result.model_copy(update=found | {"sha256": photo.sha256})


def _matches(session: Session, relatives: dict[int, Relative], copy: int | None) -> tuple[SearchMatch, ...]:
    """One for each file, or crowd of them. The query's own bytes are listed apart from their near-copies."""
    held = holdings(session, relatives, apart=copy)
    copies = [] if copy is None else holdings(session, [copy], with_near_copies=False)[copy]
    matches = [SearchMatch(**dict(one)) for one in copies]
    for image, found in relatives.items():
        facts: dict[str, Any] = {
            "score": round(found.score, 4),
            "relation": found.relation,
            "inliers": found.verdict.inliers,
        }
        via = next((one.file for one in held.get(found.via.image) or copies), None) if found.via else None
        matches += [
            SearchMatch(**dict(one), **facts, via=via, region=_region(found, *one.size)) for one in held.get(image, ())
        ]
    return tuple(sorted(matches, key=lambda match: (-match.score, match.file)))


def _region(found: Relative, width: int, height: int) -> Box | None:
    if found.verdict.kind != "part":
        return None
    outline = np.clip((found.verdict.their_outline() + 0.5) / found.sketch.size, 0, 1) * (width, height)
    return Box.from_corners(*outline.min(0), *outline.max(0))
