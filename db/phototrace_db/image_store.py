"""The one store of image files, by SHA-256. A file is kept once, for as long as anything refers to it.

Storing and dropping both lock a file's first part, so neither can act on what the other has yet to commit.
"""

import hashlib
from collections.abc import Iterable, Mapping

from sqlalchemy import LargeBinary, column, delete, exists, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace.errors import InputError
from phototrace.images import ImageFile
from phototrace_db.base import Base

PART_BYTES = 32 * 2**20
"""Postgres takes at most a gigabyte in a value, and half that as the text that the driver sends."""
HOLDERS = {"case_files": "sha256", "previews": "picture", "collection_files": "upload", "job_files": "sha256"}
"""Each table that refers to stored files, with its column."""


class StoredFileRow(Base):
    __tablename__ = "stored_files"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(LargeBinary)


def put_files(session: Session, files: Mapping[str, ImageFile]) -> None:
    """`files` is by SHA-256. The same transaction must add what refers to them."""
    for sha256 in sorted(files.keys() - _lock(session, files)):  # In one order, so that two writers cannot deadlock.
        digest = hashlib.sha256()
        with files[sha256].open() as stream:
            for part, content in enumerate(iter(lambda: stream.read(PART_BYTES), b"")):
                digest.update(content)
                row = insert(StoredFileRow).values(sha256=sha256, part=part, content=content)
                session.execute(row.on_conflict_do_update(constraint="stored_files_pkey", set_={"part": part}))
        if digest.hexdigest() != sha256:
            raise InputError(f"{files[sha256].name} changed while it was being analysed; run the command again")


def put_file(session: Session, content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    put_files(session, {sha256: ImageFile(sha256, content)})
    return sha256


def file_content(session: Session, sha256: str) -> bytes:
    """Empty if the file is not stored."""
    parts = select(StoredFileRow.content).where(StoredFileRow.sha256 == sha256).order_by(StoredFileRow.part)
    return b"".join(session.scalars(parts))


def drop_unused(session: Session, hashes: Iterable[str | None]) -> None:
    """Call it after deleting rows that referred to these files."""
    if locked := _lock(session, filter(None, hashes)):
        held = (
            exists().where(table(name, column(key)).c[key] == StoredFileRow.sha256) for name, key in HOLDERS.items()
        )
        session.execute(delete(StoredFileRow).where(StoredFileRow.sha256.in_(locked), *(~one for one in held)))


def _lock(session: Session, hashes: Iterable[str]) -> set[str]:
    if not (wanted := set(hashes)):
        return set()
    first_parts = select(StoredFileRow.sha256).where(StoredFileRow.sha256.in_(wanted), StoredFileRow.part == 0)
    return set(session.scalars(first_parts.order_by(StoredFileRow.sha256).with_for_update()))
