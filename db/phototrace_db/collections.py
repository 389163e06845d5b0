"""Keeping collections: their images, the files that hold them, and the model that described them."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from sqlalchemy import ColumnElement, and_, delete, exists, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from phototrace.errors import LimitError, NotFoundError, UnavailableError
from phototrace.retrieval.entries import HashedFile, SketchedImage
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.results import Collection
from phototrace_db import collection_groups, collection_index, image_store
from phototrace_db.collection_tables import CollectionRow, ImageRow, IndexedFileRow

CREATION_LOCK = 0x636F6C6C


def find_collection(session: Session, name: str, lock: bool = False) -> CollectionRow:
    query = select(CollectionRow).where(CollectionRow.name == name)
    if (row := session.scalar(query.with_for_update() if lock else query)) is None:
        others = ", ".join(session.scalars(select(CollectionRow.name).order_by(CollectionRow.name).limit(10)))
        hint = f"the collections are {others}" if others else "add images with `phototrace index PATH`"
        raise NotFoundError(f"no collection named {name!r}; {hint}")
    return row


def create_collection(session: Session, name: str, model: SearchModel) -> None:
    """Unless it exists. Ids are used again, since a posting's key has few bits for one."""
    session.execute(select(func.pg_advisory_xact_lock(CREATION_LOCK)))
    ids = {row.name: row.id for row in session.execute(select(CollectionRow.name, CollectionRow.id))}
    if name in ids:
        return
    if len(taken := set(ids.values())) >= collection_index.MAX_COLLECTIONS:
        raise LimitError(f"a database holds at most {collection_index.MAX_COLLECTIONS} collections")
    session.add(CollectionRow(id=next(n for n in count(1) if n not in taken), name=name, model=model.id, images=0))


def adopt_model(session: Session, name: str, model: SearchModel) -> None:
    """If another model described the collection, discard all that it made, in one step."""
    row = find_collection(session, name, lock=True)
    if row.model != model.id:
        collection_index.clear_postings(session, row.id)
        session.execute(update(ImageRow).where(ImageRow.collection_id == row.id).values(points=None, vector=None))
        collection_groups.unfold(session, row)
        row.model = model.id


def drop_collection(session: Session, name: str) -> None:
    row = find_collection(session, name, lock=True)
    collection_index.clear_postings(session, row.id)
    uploads = select(IndexedFileRow.upload).where(
        IndexedFileRow.collection_id == row.id, IndexedFileRow.upload.is_not(None)
    )
    hashes = session.scalars(uploads).all()
    session.execute(delete(CollectionRow).where(CollectionRow.id == row.id))
    image_store.drop_unused(session, hashes)


def stale_images(session: Session, collection: CollectionRow, limit: int | None = None) -> Sequence[int]:
    stale = select(ImageRow.id).where(ImageRow.collection_id == collection.id, ImageRow.points.is_(None))
    return session.scalars(stale.limit(limit)).all()


def is_current(session: Session, collection: CollectionRow, model: SearchModel) -> bool:
    return collection.model == model.id and not stale_images(session, collection, 1)


def list_collections(session: Session, model: SearchModel) -> list[Collection]:
    files = select(func.count()).where(IndexedFileRow.collection_id == CollectionRow.id).scalar_subquery()
    return [
        Collection.model_validate(vars(row) | {"files": held, "current": is_current(session, row, model)})
        for row, held in session.execute(select(CollectionRow, files).order_by(CollectionRow.name)).all()
    ]


def stamps_at(session: Session, collection: CollectionRow, locations: Sequence[bytes]) -> dict[bytes, str]:
    return _stamps(session, collection, IndexedFileRow.location.in_(locations))


def stamps_under(session: Session, collection: CollectionRow, path: bytes) -> dict[bytes, str]:
    """Of the file at this path, or of all below it."""
    folder = path.rstrip(b"/")
    below = and_(IndexedFileRow.location > folder + b"/", IndexedFileRow.location < folder + b"0")  # "0" follows "/".
    return _stamps(session, collection, or_(IndexedFileRow.location == path, below))


def uploads_named(session: Session, collection: CollectionRow, name: str) -> list[bytes]:
    uploads = _stamps(session, collection, IndexedFileRow.upload.is_not(None))
    return [location for location in uploads if HashedFile.name_at(location) == name]


def _stamps(session: Session, collection: CollectionRow, wanted: ColumnElement[bool]) -> dict[bytes, str]:
    query = select(IndexedFileRow.location, IndexedFileRow.stamp).where(
        IndexedFileRow.collection_id == collection.id, wanted
    )
    return {row.location: row.stamp for row in session.execute(query)}


def image_ids(session: Session, collection: CollectionRow, hashes: Iterable[str]) -> dict[str, int]:
    query = select(ImageRow.sha256, ImageRow.id).where(ImageRow.collection_id == collection.id)
    return {row.sha256: row.id for row in session.execute(query.where(ImageRow.sha256.in_(hashes)))}


def images_by_id(session: Session, images: Iterable[int]) -> Sequence[ImageRow]:
    return session.scalars(select(ImageRow).where(ImageRow.id.in_(images))).all()


def images_with_files(session: Session, images: Iterable[int]) -> Sequence[Any]:
    """(image, sha256, width, height, location) for each file of these images."""
    query = select(ImageRow.id, ImageRow.sha256, ImageRow.width, ImageRow.height, IndexedFileRow.location).join(
        IndexedFileRow
    )
    return session.execute(query.where(ImageRow.id.in_(images)).order_by(IndexedFileRow.location)).all()


def stored_view(session: Session, sha256: str) -> bytes | None:
    held = ImageRow.collection_id.in_(select(CollectionRow.id)), ImageRow.sha256 == sha256
    return session.scalar(select(ImageRow.view).where(*held).limit(1))


def files_of(session: Session, sha256: str) -> dict[str, list[bytes]]:
    """Where each collection has this content, by the collection's name."""
    query = select(CollectionRow.name, func.array_agg(IndexedFileRow.location)).select_from(CollectionRow)
    query = query.join(ImageRow).join(IndexedFileRow, IndexedFileRow.image_id == ImageRow.id)
    rows = session.execute(query.where(ImageRow.sha256 == sha256).group_by(CollectionRow.name))
    return {name: sorted(map(bytes, locations)) for name, locations in rows}


class CollectionWriter:
    """Changes to one collection within one transaction. Writers take turns."""

    def __init__(self, session: Session, name: str, model: SearchModel) -> None:
        self.session, self.model = session, model
        self.collection = find_collection(session, name, lock=True)

    def add_images(self, described: Sequence[SketchedImage]) -> int:
        """How many were new."""
        if not described:
            return 0
        rows = [{"collection_id": self.collection.id, **vars(one)} for one in described]
        added = self.session.execute(
            insert(ImageRow).on_conflict_do_nothing().returning(ImageRow.id, ImageRow.sha256), rows
        ).all()
        points = {one.sha256: one.points for one in described}
        self._post({image: points[sha256] for image, sha256 in added})
        self.collection.images += len(added)
        return len(added)

    def renew_images(self, described: dict[int, SketchedImage]) -> None:
        still_there = self.session.scalars(select(ImageRow.id).where(ImageRow.id.in_(described))).all()
        self.session.execute(update(ImageRow), [{"id": image, **vars(described[image])} for image in still_there])
        self._post({image: described[image].points for image in still_there})

    def put_files(self, files: Sequence[HashedFile]) -> tuple[list[HashedFile], list[HashedFile]]:
        """Returns those that were not listed like this before, and those whose content the collection lacks."""
        ids = image_ids(self.session, self.collection, {one.sha256 for one in files})
        known = {one.location: one for one in files if one.sha256 in ids}
        before = self._delete_files(known)
        image_store.put_files(self.session, {one.sha256: one.file for one in known.values() if one.is_upload})
        rows = [
            {"collection_id": self.collection.id, "location": location, "image_id": ids[one.sha256]}
            | {"stamp": one.stamp, "upload": one.sha256 if one.is_upload else None}
            for location, one in known.items()
        ]
        if rows:
            self.session.execute(insert(IndexedFileRow), rows)
        self._delete_orphans(before)
        listed = {(row.location, row.image_id) for row in before}
        fresh = [one for location, one in known.items() if (location, ids[one.sha256]) not in listed]
        return fresh, [one for one in files if one.sha256 not in ids]

    def former_places(self, fresh: Sequence[HashedFile]) -> list[bytes]:
        """For each of these files that may have been moved, one place where its content was and is no longer."""
        arrived = Counter(one.sha256 for one in fresh if not one.is_upload)
        ids = image_ids(self.session, self.collection, arrived)
        places = []
        for _, sha256, _, _, location in images_with_files(self.session, ids.values()):
            if arrived[sha256] and HashedFile.path_at(location) and not os.path.lexists(location):
                arrived[sha256] -= 1
                places.append(location)
        return places

    def remove_files(self, locations: Iterable[bytes]) -> int:
        """An image goes with its last file."""
        files = self._delete_files(locations)
        self._delete_orphans(files)
        return len(files)

    def _post(self, points: dict[int, bytes]) -> None:
        if self.collection.model != self.model.id:
            raise UnavailableError(f"another command has given {self.collection.name!r} a different search model")
        collection_index.add_postings(self.session, self.collection.id, points, self.model)

    def _delete_files(self, locations: Iterable[bytes]) -> Sequence[Any]:
        rows = delete(IndexedFileRow).where(
            IndexedFileRow.collection_id == self.collection.id, IndexedFileRow.location.in_(locations)
        )
        return self.session.execute(
            rows.returning(IndexedFileRow.location, IndexedFileRow.image_id, IndexedFileRow.upload)
        ).all()

    def _delete_orphans(self, files: Sequence[Any]) -> None:
        """What only these deleted files held."""
        image_store.drop_unused(self.session, [file.upload for file in files])
        images = [file.image_id for file in files]
        unheld = ImageRow.id.in_(images), ~exists().where(IndexedFileRow.image_id == ImageRow.id)
        if not (orphans := set(self.session.scalars(select(ImageRow.id).where(*unheld)))):
            return
        collection_groups.release(self.session, self.collection, orphans, self.model)
        gone = self.session.execute(delete(ImageRow).where(*unheld).returning(ImageRow.id, ImageRow.points)).all()
        self.collection.images -= len(gone)
        if self.collection.model == self.model.id:  # Another model's postings all go when the collection is rebuilt.
            points = {image: table for image, table in gone if table}
            collection_index.remove_postings(self.session, self.collection.id, points, self.model)
