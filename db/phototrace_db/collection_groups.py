"""What is known between a collection's images: crowds of near-copies, and versions of one photo."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ARRAY, REAL, BigInteger, ColumnElement, delete, exists, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.sketch import Packed, Sketch
from phototrace_db import collection_index
from phototrace_db.collection_tables import CollectionRow, ImageRow, NearCopyRow, VersionRow

type Vectors = dict[int, np.ndarray]

LARGEST_FIRST = (ImageRow.width * ImageRow.height.cast(BigInteger)).desc(), ImageRow.id

_NEIGHBOURS = text("""
    SELECT image.id, near.id
    FROM collection_images AS image, LATERAL (
        SELECT id, vector <#> image.vector AS distance FROM collection_images
        WHERE collection_id = image.collection_id ORDER BY distance LIMIT :most
    ) AS near
    WHERE image.id = ANY(:images) AND near.id <> image.id AND -near.distance >= :cosine
    ORDER BY near.distance
""")


def neighbours(session: Session, images: Collection[int], most: int, cosine: float) -> dict[int, list[int]]:
    """For each image, the indexed ones that look most like it as a whole, nearest first."""
    # Before a new table has statistics, Postgres would rather sort it for each image than use the index.
    session.execute(text("SET LOCAL enable_sort = off; SET LOCAL hnsw.max_scan_tuples = 1000"))
    found: dict[int, list[int]] = {image: [] for image in images}
    for image, near in session.execute(_NEIGHBOURS, {"images": list(images), "most": most, "cosine": cosine}):
        found[image].append(near)
    return found


def _vectors(
    session: Session, collection: CollectionRow, which: ColumnElement[bool], order: Any = None, limit: int | None = None
) -> Vectors:
    query = select(ImageRow.id, ImageRow.vector.cast(ARRAY(REAL))).where(ImageRow.collection_id == collection.id)
    rows = session.execute(query.where(which, ImageRow.vector.is_not(None)).order_by(order).limit(limit))
    return {image: np.array(vector, np.float32) for image, vector in rows}


def next_to_fold(session: Session, collection: CollectionRow, limit: int) -> Vectors:
    return _vectors(session, collection, ImageRow.id > collection.folded_to, ImageRow.id, limit)


def last_unfolded(session: Session, collection: CollectionRow, limit: int) -> Vectors:
    """Of those that have been looked at."""
    return _vectors(session, collection, ImageRow.id <= collection.folded_to, ImageRow.id.desc(), limit)


def leaders(session: Session, collection: CollectionRow) -> Vectors:
    return _vectors(session, collection, ImageRow.id.in_(select(NearCopyRow.leader_id)))


def largest(session: Session, images: Iterable[int]) -> int:
    return session.scalars(select(ImageRow.id).where(ImageRow.id.in_(images)).order_by(*LARGEST_FIRST)).all()[0]


def fold(session: Session, collection: CollectionRow, leader_of: dict[int, int], model: SearchModel) -> None:
    """These images leave both indexes, and are found through their leaders."""
    if leader_of:
        session.execute(insert(NearCopyRow), [{"image_id": one, "leader_id": leader_of[one]} for one in leader_of])
        unlisted = update(ImageRow).where(ImageRow.id.in_(leader_of)).values(vector=None)
        points = {row.id: row.points for row in session.execute(unlisted.returning(ImageRow.id, ImageRow.points))}
        collection_index.remove_postings(session, collection.id, points, model)


def near_copies(session: Session, leaders: Iterable[int]) -> dict[int, int]:
    """Each near-copy of these images, with its leader."""
    query = select(NearCopyRow.image_id, NearCopyRow.leader_id).where(NearCopyRow.leader_id.in_(leaders))
    return {row.image_id: row.leader_id for row in session.execute(query)}


def unfold(session: Session, collection: CollectionRow) -> None:
    """Before a rebuild, which indexes every image afresh."""
    own = select(ImageRow.id).where(ImageRow.collection_id == collection.id)
    session.execute(delete(NearCopyRow).where(NearCopyRow.image_id.in_(own)))
    collection.folded_to = 0


def release(session: Session, collection: CollectionRow, leaving: Collection[int], model: SearchModel) -> None:
    """Before these images are deleted: each crowd gets a new leader, and their versions are to be sorted again."""
    pairs = select(VersionRow.image_id, VersionRow.other_id)
    touching = session.execute(pairs.where(VersionRow.image_id.in_(leaving) | VersionRow.other_id.in_(leaving)))
    ends = {end for pair in touching for end in pair}
    session.execute(delete(VersionRow).where(VersionRow.image_id.in_(ends), VersionRow.other_id == VersionRow.image_id))
    staying = {image: leader for image, leader in near_copies(session, leaving).items() if image not in leaving}
    if collection.model != model.id:  # They cannot be posted until the collection is rebuilt.
        session.execute(update(ImageRow).where(ImageRow.id.in_(staying)).values(points=None))
        return
    for leader in set(staying.values()):
        heir = session.get_one(ImageRow, largest(session, [one for one in staying if staying[one] == leader]))
        session.execute(delete(NearCopyRow).where(NearCopyRow.image_id == heir.id))
        session.execute(update(NearCopyRow).where(NearCopyRow.leader_id == leader).values(leader_id=heir.id))
        if heir.points is not None:
            heir.vector = Sketch.unpack(Packed(heir.view, heir.points), model).vector()
            collection_index.add_postings(session, collection.id, {heir.id: heir.points}, model)


def listed_images(session: Session, collection: CollectionRow, *which: ColumnElement[bool]) -> Sequence[int]:
    """All but near-copies."""
    own = ImageRow.collection_id == collection.id, ~exists().where(NearCopyRow.image_id == ImageRow.id)
    return session.scalars(select(ImageRow.id).where(*own, *which).order_by(ImageRow.id)).all()


def unsorted_images(session: Session, collection: CollectionRow) -> Sequence[int]:
    done = exists().where(VersionRow.image_id == ImageRow.id, VersionRow.other_id == ImageRow.id)
    return listed_images(session, collection, ~done)


def version_pairs(session: Session, collection: CollectionRow) -> list[tuple[int, int]]:
    """With each near-copy and its leader."""
    queries = (
        select(row.image_id, other).join(ImageRow, ImageRow.id == row.image_id)
        for row, other in ((VersionRow, VersionRow.other_id), (NearCopyRow, NearCopyRow.leader_id))
    )
    own = ImageRow.collection_id == collection.id
    return [(a, b) for query in queries for a, b in session.execute(query.where(own))]


def store_versions(session: Session, versions: dict[int, list[int]]) -> None:
    """Each of these images then counts as sorted. One that has been removed meanwhile is passed over."""
    pairs = [(image, other) for image, others in versions.items() for other in (image, *others)]
    ends = select(ImageRow.id).where(ImageRow.id.in_({end for pair in pairs for end in pair}))
    present = set(session.scalars(ends.with_for_update(read=True, key_share=True)))
    if rows := [{"image_id": a, "other_id": b} for a, b in pairs if {a, b} <= present]:
        session.execute(insert(VersionRow).on_conflict_do_nothing(), rows)
