"""The one place where Ray is started or joined, and what the cluster has room for."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from phototrace.errors import InputError, UnavailableError, first_line
from phototrace_app import settings
from phototrace_app.compute.ray_node import PrivateNode, private_environment

CONNECT_TIMEOUT_SECONDS = 5
MAX_IN_FLIGHT = 10_000


@contextmanager
def cluster(cpus: int | None = None) -> Iterator[None]:
    """Joins RAY_ADDRESS, or else runs a private Ray on loopback with `cpus` cores (all, by default).

    Inside another `cluster()`, or in a Ray worker, it does nothing.
    """
    import ray
    from ray._private import auto_init_hook

    # A thread that called Ray after its shutdown would otherwise start a new one, open on every interface.
    auto_init_hook.enable_auto_connect = False
    with ExitStack() as stack:
        if not ray.is_initialized():
            address = settings.ray_address()
            if address is None or address == "local":
                address = stack.enter_context(_private_cluster(cpus))
            stack.enter_context(_notices_on_standard_error())
            stack.callback(ray.shutdown)
            _join(address)
            if not address.startswith("ray://"):
                stack.enter_context(_freeing_abandoned_reservations())
        yield


@contextmanager
def _private_cluster(cpus: int | None) -> Iterator[str]:
    from ray._private import ray_constants
    from ray._private.authentication_test_utils import reset_auth_token_state

    with ExitStack() as stack:
        # Ray reads the token and the loopback switch once, which may have been before now.
        stack.callback(reset_auth_token_state)
        stack.enter_context(patch.dict(os.environ, private_environment()))
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        reset_auth_token_state()
        node = PrivateNode(cpus)
        stack.callback(node.stop)
        yield node.wait()


def _notices_on_standard_error() -> AbstractContextManager[object]:
    """Ray reports a lost worker on standard output, where it would break a command's JSON."""
    from ray._private import worker

    show = worker.print_to_stdstream
    return patch.object(worker, "print_to_stdstream", lambda data, **how: show(data | {"is_err": True}, **how))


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
    """A killed Ray Train run keeps its cores reserved. Ray's own cleaner needs the dashboard, so this stands in."""
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(1):
            _free_abandoned_reservations()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join(CONNECT_TIMEOUT_SECONDS)


def _free_abandoned_reservations() -> None:
    import ray
    from ray._private.state import state
    from ray.core.generated.gcs_pb2 import PlacementGroupTableData
    from ray.util.placement_group import PlacementGroup, remove_placement_group

    job = ray.get_runtime_context().get_job_id()
    for group in map(PlacementGroupTableData.FromString, state._connect_and_get_accessor().get_placement_group_table()):
        held = group.creator_job_id.hex() == job and group.state != group.REMOVED and not group.is_detached
        if held and group.creator_actor_dead and not ray.ActorID(group.creator_actor_id).is_nil():
            remove_placement_group(PlacementGroup(ray.PlacementGroupID(group.placement_group_id)))


def _node_kinds() -> list[tuple[dict[str, float], int]]:
    """The resources of each kind of node, and how many of it there can be: those that an autoscaler may add count."""
    import ray
    from ray._private.state import state
    from ray.util.client import ray as client

    config = None if client.is_connected() else state.get_cluster_config()
    if config and config.node_group_configs:
        groups = config.node_group_configs
        return [(dict(group.resources), MAX_IN_FLIGHT if group.max_count < 0 else group.max_count) for group in groups]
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
