"""How much a method stores for a case: the paper's "feature vector size" and "disk size"."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from numpy.typing import NDArray


@dataclass
class DescriptorSize:
    length: int | None = None
    bytes: int | None = None


_measuring: ContextVar[DescriptorSize] = ContextVar("descriptor size")


def note_descriptors(descriptors: Sequence[NDArray]) -> None:
    """A method calls this with each image's array of shape (count, length)."""
    if descriptors and (size := _measuring.get(None)):
        size.length = size.length or descriptors[0].shape[-1]
        size.bytes = (size.bytes or 0) + sum(array.nbytes for array in descriptors)


@contextmanager
def measuring_descriptors() -> Iterator[DescriptorSize]:
    token = _measuring.set(size := DescriptorSize())
    try:
        yield size
    finally:
        _measuring.reset(token)
