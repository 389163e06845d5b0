"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterable, Iterator

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all (0 where that is unknown)."""


def silent(stage: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""


def tracked[T](items: Iterable[T], stage: str, total: int, progress: Progress) -> Iterator[T]:
    progress(stage, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, total)
