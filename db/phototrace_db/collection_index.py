"""A collection's two approximate indexes: postings of keypoints in a B-tree, and whole-image vectors in HNSW."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from sqlalchemy import Engine, delete, select, text
from sqlalchemy.orm import Session

from phototrace.retrieval.codes import CODE_BITS, Probes, postings
from phototrace.retrieval.projection import SearchModel
from phototrace.retrieval.shortlist import SAME_LAYOUT
from phototrace.retrieval.sketch import POINT, Packed
from phototrace_db.collection_tables import CollectionRow, ImageRow, PostingRow

MAX_COLLECTIONS = 2 ** (63 - CODE_BITS) - 1
MOST_ROWS_A_PROBE = 128
NEAREST, BREADTH = 8, 100

_LOOK_UP = text("""
    SELECT string_agg(
        int4send(CAST(probe.at - 1 AS int)) || int4send(posting.image_id) || int4send(posting.pose)
        || int8send(posting.key & :code_mask), ''
    )
    FROM unnest(CAST(:keys AS bigint[])) WITH ORDINALITY AS probe(key, at), LATERAL (
        SELECT * FROM collection_postings
        WHERE key BETWEEN probe.key & ~CAST(:rest AS bigint) AND probe.key | :rest ORDER BY key LIMIT :most
    ) AS posting
    WHERE bit_count(CAST(posting.key # probe.key AS bit(64))) <= :differing
""")
_HIT = np.dtype([("probe", ">i4"), ("image", ">i4"), ("pose", ">i4"), ("code", ">i8")])
"""Hits come back as one value: making a Python row of each would take longer than finding them."""
_GIVEN = "SELECT * FROM unnest(CAST(:keys AS bigint[]), CAST(:images AS int[]), CAST(:poses AS int[]))"


class PostgresIndex:
    def __init__(self, session: Session, collection: CollectionRow) -> None:
        self.session, self.collection = session, collection
        settings = ("jit = off", "hnsw.iterative_scan = relaxed_order", f"hnsw.ef_search = {BREADTH}")
        session.execute(text("; ".join(f"SET LOCAL {setting}" for setting in settings)))

    @property
    def images(self) -> int:
        return self.collection.images

    def look_up(self, probes: Probes) -> np.ndarray:
        in_order = np.argsort(probes.codes)  # Neighbours share the B-tree's upper pages.
        asked = {
            "keys": _array(self.collection.id << CODE_BITS | probes.codes[in_order]),
            "code_mask": (1 << CODE_BITS) - 1,
            "rest": (1 << CODE_BITS - probes.prefix) - 1,
            "most": MOST_ROWS_A_PROBE,
            "differing": probes.differing,
        }
        hits = structured_to_unstructured(np.frombuffer(self.session.scalar(_LOOK_UP, asked) or b"", _HIT), np.int64)
        hits[:, 0] = in_order[hits[:, 0]]
        return hits

    def nearest(self, vector: np.ndarray, cosine: float = SAME_LAYOUT) -> list[int]:
        negated_cosine = ImageRow.vector.max_inner_product(vector)
        query = select(ImageRow.id, negated_cosine).where(
            ImageRow.collection_id == self.collection.id, ImageRow.vector.is_not(None)
        )
        rows = self.session.execute(query.order_by(negated_cosine).limit(NEAREST))
        return [image for image, distance in rows if -distance >= cosine]

    def read(self, images: Sequence[int]) -> dict[int, Packed]:
        rows = self.session.execute(select(ImageRow.id, ImageRow.view, ImageRow.points).where(ImageRow.id.in_(images)))
        return {image: Packed(view, points) for image, view, points in rows if points is not None}


def add_postings(session: Session, collection: int, points: dict[int, bytes], model: SearchModel) -> None:
    statement = f"INSERT INTO collection_postings (key, image_id, pose) {_GIVEN} ON CONFLICT DO NOTHING"
    if points:
        session.execute(text(statement), _posting_arrays(collection, points, model))


def remove_postings(session: Session, collection: int, points: dict[int, bytes], model: SearchModel) -> None:
    statement = f"DELETE FROM collection_postings WHERE (key, image_id, pose) IN ({_GIVEN})"
    if points:
        session.execute(text(statement), _posting_arrays(collection, points, model))


def clear_postings(session: Session, collection: int) -> None:
    first = collection << CODE_BITS
    session.execute(delete(PostingRow).where(PostingRow.key.between(first, first | (1 << CODE_BITS) - 1)))


def settle(engine: Engine, after_folding: bool = False) -> None:
    """Until new postings are vacuumed, a look-up must read the table as well as the index."""
    cleaning = "AUTO) collection_images," if after_folding else "OFF)"
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP {cleaning} collection_postings"))
        connection.execute(text("ANALYZE (SKIP_LOCKED) collection_images (collection_id), collection_files (image_id)"))


def _posting_arrays(collection: int, points: dict[int, bytes], model: SearchModel) -> dict[str, str]:
    codes, poses = zip(*(postings(np.frombuffer(table, POINT), model) for table in points.values()), strict=True)
    keys = collection << CODE_BITS | np.concatenate(codes)
    columns = {"keys": keys, "images": np.repeat(list(points), list(map(len, codes))), "poses": np.concatenate(poses)}
    in_order = np.argsort(keys)
    return {name: _array(column[in_order]) for name, column in columns.items()}


def _array(numbers: np.ndarray) -> str:
    """One literal: the driver would write an expression for each number, which Postgres parses slowly."""
    return "{" + ",".join(map(str, numbers.tolist())) + "}"
