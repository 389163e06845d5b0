"""The one place where Ray is started or joined, and what the cluster has room for."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from phototrace.errors import InputError, UnavailableError, first_line
from phototrace_app import settings
from phototrace_app.compute import ray_internals
from phototrace_app.compute.ray_node import PrivateNode, private_environment

CONNECT_TIMEOUT_SECONDS = 5
MAX_IN_FLIGHT = 10_000


@contextmanager
def cluster(cpus: int | None = None) -> Iterator[None]:
    """Joins RAY_ADDRESS, or else runs a private Ray on loopback with `cpus` cores (all, by default).

    Inside another `cluster()`, or in a Ray worker, it does nothing.
    """
    import ray

    ray_internals.forbid_starting_by_itself()
    with ExitStack() as stack:
        if not ray.is_initialized():
            address = settings.ray_address()
            if address is None or address == "local":
                address = stack.enter_context(_private_cluster(cpus))
            stack.enter_context(ray_internals.notices_on_standard_error())
            stack.callback(ray.shutdown)
            _join(address)
            if not address.startswith("ray://"):
                stack.enter_context(_freeing_abandoned_reservations())
        yield


@contextmanager
def _private_cluster(cpus: int | None) -> Iterator[str]:
    with patch.dict(os.environ, private_environment()), ray_internals.private_settings_reread():
        node = PrivateNode(cpus)
        try:
            yield node.wait()
        finally:
            node.stop()


def _join(address: str) -> None:
    import ray

    try:
        _knock(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise UnavailableError(f"cannot join the Ray cluster at {address}: {first_line(error)}") from error


def _knock(address: str) -> None:
    """Ray itself would retry a dead address for many minutes."""
    if address == "auto":
        return
    parts = urlsplit(address if "://" in address else f"//{address}")
    if parts.scheme not in ("", "ray") or not parts.hostname or parts.port is None:
        raise ValueError("RAY_ADDRESS must be HOST:PORT of the head node, ray://HOST:PORT or auto")
    socket.create_connection((parts.hostname, parts.port), CONNECT_TIMEOUT_SECONDS).close()


@contextmanager
def _freeing_abandoned_reservations() -> Iterator[None]:
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(1):
            ray_internals.free_abandoned_reservations()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join(CONNECT_TIMEOUT_SECONDS)


def _node_kinds() -> list[tuple[dict[str, float], int]]:
    """The resources of each kind of node, and how many of it there can be: those that an autoscaler may add count."""
    import ray

    if groups := ray_internals.autoscaled_groups():
        return [(resources, MAX_IN_FLIGHT if most < 0 else most) for resources, most in groups]
    return [(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]


def capacity(cpus: float = 1, gpus: float = 0) -> int:
    """How many workers of this size the cluster can ever run at once. `capacity(0, 1)` counts GPUs."""
    needs = {name: amount for name, amount in (("CPU", cpus), ("GPU", gpus)) if amount > 0}
    return sum(
        count * min((int(node.get(name, 0) / amount + 1e-9) for name, amount in needs.items()), default=MAX_IN_FLIGHT)
        for node, count in _node_kinds()
    )


def require(workers: int, cpus: float = 1, gpus: float = 0) -> None:
    """Refuses at once what Ray would wait for for ever."""
    room = capacity(cpus, gpus)
    if workers > room:
        size = f"{cpus:g} CPU" + (f" and {gpus:g} GPU" if gpus else "")
        raise InputError(
            f"asked for {workers} worker(s) of {size} each, but the cluster has room for {room} "
            f"({capacity(1, 0)} CPUs and {capacity(0, 1)} GPUs in all)"
        )
