"""What a model makes of a word or a caption, kept so that each is computed once."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import LargeBinary, Text, any_, literal, select
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from phototrace_db.base import Base


class WordVectorRow(Base):
    __tablename__ = "word_vectors"

    model: Mapped[str] = mapped_column(primary_key=True)
    word: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes] = mapped_column(LargeBinary)
    """Little-endian 16-bit floats."""


def load_vectors(session: Session, model: str, words: Sequence[str]) -> dict[str, NDArray]:
    asked = WordVectorRow.model == model, WordVectorRow.word == any_(literal(list(words), ARRAY(Text)))
    rows = session.execute(select(WordVectorRow.word, WordVectorRow.vector).where(*asked))
    return {word: np.frombuffer(vector, "<f2") for word, vector in rows}


def store_vectors(session: Session, model: str, vectors: Mapping[str, NDArray]) -> None:
    """In alphabetical order, so that two commands at once cannot deadlock."""
    rows = [{"model": model, "word": word, "vector": vectors[word].astype("<f2").tobytes()} for word in sorted(vectors)]
    session.execute(insert(WordVectorRow).on_conflict_do_nothing().returning(WordVectorRow.word), rows)
