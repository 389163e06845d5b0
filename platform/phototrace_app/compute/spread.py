"""Spreading independent work over the cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from phototrace.errors import describe
from phototrace.parallel import thread_count
from phototrace_app.compute.cluster import MAX_IN_FLIGHT, capacity, cluster, require

RETRIES = 3
"""How often an item is run again after its worker or node has died."""


@dataclass(frozen=True)
class Outcome[T, R]:
    """`value` is None exactly where `error` says why the item failed, unless the work itself returns None."""

    item: T
    value: R | None = None
    error: str | None = None


def spread[T, R](
    work: Callable[[T], R], items: Iterable[T], workers: int | None = None, cpus: float = 1, gpus: float = 0
) -> Iterator[Outcome[T, R]]:
    """Runs `work` on each item over the cluster and yields exactly one outcome an item, in the order of finishing.

    An item whose worker dies is run again, so `work` must have no side effects. Worker processes are reused, so a
    model loaded under `functools.cache` is loaded once in each. Items are read only as fast as they are run.
    """
    import ray

    with cluster():
        require(workers or 1, cpus, gpus)
        room = capacity(cpus, gpus)
        # Where the cluster's size is the limit, items wait in Ray, so that no worker idles while the caller is busy.
        window = workers if workers and workers < room else min(2 * room, MAX_IN_FLIGHT)
        task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(_attempt)
        shared_work, waiting = ray.put(work), iter(items)
        running = {task.remote(shared_work, item): item for item in islice(waiting, window)}
        try:
            while running:
                [finished], _ = ray.wait(list(running))
                running.update({task.remote(shared_work, item): item for item in islice(waiting, 1)})
                yield Outcome(running.pop(finished), *_collect(finished))
        finally:
            for unfinished in running if ray.is_initialized() else ():
                ray.cancel(unfinished)


def hide_gpus_not_given() -> None:
    """In a worker. A cluster that others started leaves every GPU in sight of a worker that asked for none."""
    import ray

    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def _attempt[T, R](work: Callable[[T], R], item: T) -> tuple[R | None, str | None]:
    import cv2

    hide_gpus_not_given()
    cv2.setNumThreads(thread_count())  # OpenCV alone ignores the share of the cores that Ray gives a worker.
    try:
        return work(item), None
    except Exception as error:
        return None, describe(error)


def _collect(finished: Any) -> tuple[Any, str | None]:
    import ray

    try:
        return ray.get(finished)
    except ray.exceptions.RayTaskError as error:
        return None, describe(error.cause)
    except ray.exceptions.RayError as error:
        return None, f"its worker died {RETRIES + 1} times ({type(error).__name__})"
