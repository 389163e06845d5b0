"""The tables of searchable collections."""

from typing import Any

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from phototrace.retrieval.sketch import VECTOR_LENGTH
from phototrace_db.base import Base, CreatedAt


class CollectionRow(Base):
    __tablename__ = "collections"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[CreatedAt]
    model: Mapped[str]
    """What made every point, vector and posting in the collection."""
    images: Mapped[int]
    folded_to: Mapped[int] = mapped_column(server_default="0")
    """Images up to this id have been looked at for near-copies."""


class ImageRow(Base):
    """One content, however many files hold it."""

    __tablename__ = "collection_images"
    __table_args__ = (
        UniqueConstraint("collection_id", "sha256"),
        Index("collection_images_stale", "collection_id", postgresql_where=text("points IS NULL")),
        Index(
            "collection_images_nearest",
            "vector",
            postgresql_using="hnsw",
            postgresql_ops={"vector": "halfvec_ip_ops"},
            postgresql_with={"m": 8, "ef_construction": 32},
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    collection_id: Mapped[int] = mapped_column(ForeignKey(CollectionRow.id, ondelete="CASCADE"))
    sha256: Mapped[str]
    width: Mapped[int]
    height: Mapped[int]
    view: Mapped[bytes]
    points: Mapped[bytes | None]
    """None from a change of model until the image has been rebuilt."""
    vector: Mapped[Any | None] = mapped_column(HALFVEC(VECTOR_LENGTH))
    """None likewise, and for a near-copy."""


class IndexedFileRow(Base):
    __tablename__ = "collection_files"
    __table_args__ = (Index("collection_uploads", "upload", postgresql_where=text("upload IS NOT NULL")),)

    collection_id: Mapped[int] = mapped_column(ForeignKey(CollectionRow.id, ondelete="CASCADE"), primary_key=True)
    location: Mapped[bytes] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey(ImageRow.id, ondelete="CASCADE"), index=True)
    stamp: Mapped[str]
    upload: Mapped[str | None]
    """The SHA-256 of the stored file. Only an upload has one, having no other home."""


class PostingRow(Base):
    """The primary key is the whole row, so a look-up reads only the index.

    A foreign key would need a second index as large. An image's postings are found again from its points.
    """

    __tablename__ = "collection_postings"

    key: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    """The collection's id, and below it the keypoint's code."""
    image_id: Mapped[int] = mapped_column(primary_key=True)
    pose: Mapped[int] = mapped_column(primary_key=True)


class NearCopyRow(Base):
    """An image that has no postings or vector, and is found through its leader's."""

    __tablename__ = "collection_near_copies"

    image_id: Mapped[int] = mapped_column(ForeignKey(ImageRow.id, ondelete="CASCADE"), primary_key=True)
    leader_id: Mapped[int] = mapped_column(ForeignKey(ImageRow.id, ondelete="CASCADE"), index=True)


class VersionRow(Base):
    """Two versions of one photo. An image is paired with itself once its versions have been looked for."""

    __tablename__ = "collection_versions"

    image_id: Mapped[int] = mapped_column(ForeignKey(ImageRow.id, ondelete="CASCADE"), primary_key=True)
    other_id: Mapped[int] = mapped_column(ForeignKey(ImageRow.id, ondelete="CASCADE"), primary_key=True, index=True)
