"""What every replica does before its own work."""

import os

import cv2
import ray
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica

from phototrace.parallel import thread_count

Store = dict[str, str]
"""The environment variables that name the database. As Ray's `env_vars`, a password would show in its dashboard."""


def prepare_replica(store: Store) -> None:
    """Call it in the constructor, which runs before Serve opens the replica's gRPC port.

    Serve opens that port on every interface and has no setting for it. Here it takes the node's own address, as
    Ray's other ports do: on a private cluster, loopback.
    """
    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _everywhere: add_port_to_grpc_server(server, address)
    os.environ.update(store)
    cv2.setNumThreads(thread_count())


def thread_environment(threads: int) -> dict[str, str]:
    """Replicas share cores, so a thread that waits must sleep, where OpenMP's would spin."""
    counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    return counts | {"OMP_WAIT_POLICY": "PASSIVE"}


def use_threads(threads: int) -> None:
    """Sets how many images `map_threads` takes at once. The native libraries' pools keep the size they began with."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
