"""Threads for per-image work. Pillow, OpenCV and NumPy release the GIL, so threads use every core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from phototrace.progress import Progress, silent, tracked

MAX_THREADS = 8


def thread_count() -> int:
    """Follows OMP_NUM_THREADS, which Ray sets to each worker's share of the cores."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdigit() else min(os.process_cpu_count() or 1, MAX_THREADS)


def map_threads[T, R](
    work: Callable[[T], R], items: Sequence[T], stage: str = "", progress: Progress = silent
) -> list[R]:
    pool = ThreadPoolExecutor(thread_count())
    try:
        return list(tracked(pool.map(work, items), stage, len(items), progress))
    finally:
        pool.shutdown(cancel_futures=True)
