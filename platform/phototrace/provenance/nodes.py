"""A file in a graph."""

from pydantic import BaseModel

from phototrace.images import Metadata, Photo


class Node(BaseModel, frozen=True):
    file: str
    sha256: str
    width: int
    height: int
    format: str
    notes: tuple[str, ...] = ()
    metadata: Metadata = Metadata()

    @classmethod
    def of(cls, photo: Photo) -> Node:
        return cls(**{name: getattr(photo, name) for name in cls.model_fields})
