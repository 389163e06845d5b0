"""Keeping collections: their images, the files that hold them, and the model that described them."""

import os
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from sqlalchemy import ColumnElement, and_, delete, exists, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from phototrace.errors import LimitError, NotFoundError, UnavailableError
from phototrace.retrieval.entries import Described, Entry
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.results import Collection
from phototrace_db import collection_index
from phototrace_db.collection_tables import CollectionRow, FileRow, ImageRow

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
        row.model = model.id


def drop_collection(session: Session, name: str) -> None:
    row = find_collection(session, name, lock=True)
    collection_index.clear_postings(session, row.id)
    session.delete(row)


def stale_images(session: Session, collection: CollectionRow, limit: int | None = None) -> Sequence[int]:
    stale = select(ImageRow.id).where(ImageRow.collection_id == collection.id, ImageRow.points.is_(None))
    return session.scalars(stale.limit(limit)).all()


def is_current(session: Session, collection: CollectionRow, model: SearchModel) -> bool:
    return collection.model == model.id and not stale_images(session, collection, 1)


def list_collections(session: Session, model: SearchModel) -> list[Collection]:
    files = select(func.count()).where(FileRow.collection_id == CollectionRow.id).scalar_subquery()
    return [
        Collection.model_validate(vars(row) | {"files": held, "current": is_current(session, row, model)})
        for row, held in session.execute(select(CollectionRow, files).order_by(CollectionRow.name)).all()
    ]


def stamps_at(session: Session, collection: CollectionRow, locations: Sequence[bytes]) -> dict[bytes, str]:
    return _stamps(session, collection, FileRow.location.in_(locations))


def stamps_under(session: Session, collection: CollectionRow, path: bytes) -> dict[bytes, str]:
    """Of the file at this path, or of all below it."""
    folder = path.rstrip(b"/")
    below = and_(FileRow.location > folder + b"/", FileRow.location < folder + b"0")  # "0" follows "/".
    return _stamps(session, collection, or_(FileRow.location == path, below))


def uploads_named(session: Session, collection: CollectionRow, name: str) -> list[bytes]:
    uploads = _stamps(session, collection, FileRow.content.is_not(None))
    return [location for location in uploads if Entry.name_at(location) == name]


def _stamps(session: Session, collection: CollectionRow, wanted: ColumnElement[bool]) -> dict[bytes, str]:
    query = select(FileRow.location, FileRow.stamp).where(FileRow.collection_id == collection.id, wanted)
    return {row.location: row.stamp for row in session.execute(query)}


def image_ids(session: Session, collection: CollectionRow, hashes: Iterable[str]) -> dict[str, int]:
    query = select(ImageRow.sha256, ImageRow.id).where(ImageRow.collection_id == collection.id)
    return {row.sha256: row.id for row in session.execute(query.where(ImageRow.sha256.in_(hashes)))}


def images_by_id(session: Session, images: Iterable[int]) -> Sequence[ImageRow]:
    return session.scalars(select(ImageRow).where(ImageRow.id.in_(images))).all()


def images_with_files(session: Session, images: Iterable[int]) -> Sequence[Any]:
    """(image, sha256, width, height, location) for each file of these images."""
    query = select(ImageRow.id, ImageRow.sha256, ImageRow.width, ImageRow.height, FileRow.location).join(FileRow)
    return session.execute(query.where(ImageRow.id.in_(images)).order_by(FileRow.location)).all()


def uploaded_content(session: Session, collection: CollectionRow, sha256: str) -> bytes | None:
    query = select(FileRow.content).join(ImageRow).where(FileRow.content.is_not(None))
    return session.scalar(query.where(ImageRow.collection_id == collection.id, ImageRow.sha256 == sha256).limit(1))


class Writer:
    """Changes to one collection within one transaction. Writers take turns."""

    def __init__(self, session: Session, name: str, model: SearchModel) -> None:
        self.session, self.model = session, model
        self.collection = find_collection(session, name, lock=True)

    def add_images(self, described: Sequence[Described]) -> int:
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

    def renew_images(self, described: dict[int, Described]) -> None:
        still_there = self.session.scalars(select(ImageRow.id).where(ImageRow.id.in_(described))).all()
        self.session.execute(update(ImageRow), [{"id": image, **vars(described[image])} for image in still_there])
        self._post({image: described[image].points for image in still_there})

    def put_files(self, entries: Sequence[Entry]) -> list[Entry]:
        """Returns the entries that it could not put, since the collection lacks their content."""
        ids = image_ids(self.session, self.collection, {entry.sha256 for entry in entries})
        if known := {entry.location: entry for entry in entries if entry.sha256 in ids}:
            before = self._delete_files(known)
            rows = [
                {"collection_id": self.collection.id, "location": location, "image_id": ids[entry.sha256]}
                | {"stamp": entry.stamp, "content": entry.upload}
                for location, entry in known.items()
            ]
            self.session.execute(insert(FileRow), rows)
            self._delete_orphans(before)
        return [entry for entry in entries if entry.sha256 not in ids]

    def vanished_twins(self, entries: Sequence[Entry]) -> list[bytes]:
        """Where these contents used to be, and are no longer."""
        ids = image_ids(self.session, self.collection, {entry.sha256 for entry in entries if entry.upload is None})
        twins = select(FileRow.location).where(FileRow.image_id.in_(ids.values()), FileRow.content.is_(None))
        return [location for location in self.session.scalars(twins) if not os.path.lexists(location)]

    def remove_files(self, locations: Iterable[bytes]) -> int:
        """An image goes with its last file."""
        images = self._delete_files(locations)
        self._delete_orphans(images)
        return len(images)

    def _post(self, points: dict[int, bytes]) -> None:
        if self.collection.model != self.model.id:
            raise UnavailableError(f"another command has given {self.collection.name!r} a different search model")
        collection_index.add_postings(self.session, self.collection.id, points, self.model)

    def _delete_files(self, locations: Iterable[bytes]) -> Sequence[int]:
        rows = delete(FileRow).where(FileRow.collection_id == self.collection.id, FileRow.location.in_(locations))
        return self.session.scalars(rows.returning(FileRow.image_id)).all()

    def _delete_orphans(self, images: Sequence[int]) -> None:
        orphans = delete(ImageRow).where(ImageRow.id.in_(images), ~exists().where(FileRow.image_id == ImageRow.id))
        gone = self.session.execute(orphans.returning(ImageRow.id, ImageRow.points)).all()
        self.collection.images -= len(gone)
        if self.collection.model == self.model.id:  # Another model's postings all go when the collection is rebuilt.
            points = {image: table for image, table in gone if table}
            collection_index.remove_postings(self.session, self.collection.id, points, self.model)
