"""What every replica does before its own work."""

import os

import cv2

from phototrace.parallel import thread_count
from phototrace_app.compute.ray_internals import keep_replica_port_on_own_address

Store = dict[str, str]
"""The environment variables about the database. As Ray's `env_vars`, a password would show in its dashboard."""


def prepare_replica(store: Store) -> None:
    """Call it in the constructor."""
    keep_replica_port_on_own_address()
    os.environ.update(store)
    cv2.setNumThreads(thread_count())


def thread_environment(threads: int) -> dict[str, str]:
    """Replicas share cores, so a thread that waits must sleep, where OpenMP's would spin."""
    counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    return counts | {"OMP_WAIT_POLICY": "PASSIVE"}


def use_threads(threads: int) -> None:
    """Sets how many images `map_threads` takes at once. The native libraries' pools keep the size they began with."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
