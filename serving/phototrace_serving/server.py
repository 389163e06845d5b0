"""`phototrace serve`: the services on Ray, and the ingress in this process.

Serve's own proxy is left out here. It reads a whole upload into memory before the application can refuse it,
answers some paths itself whatever the Host, and costs two more processes and hops.
"""

import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import uvicorn

from phototrace.errors import InputError, UnavailableError
from phototrace_app import settings
from phototrace_app.compute.cluster import capacity, cluster, require
from phototrace_app.database import database
from phototrace_app.listening import bound, is_loopback
from phototrace_serving.config import MAX_DEFAULT_REPLICAS, ServeConfig, serve_config
from phototrace_serving.guards import read_token

if TYPE_CHECKING:
    from phototrace_serving.services import Services

PREFIX = "phototrace-"
STOP_SECONDS = 10
PRIVATE_SERVE = {
    # Ray's and Serve's housekeeping, slowed so that it leaves a laptop's cores to the work.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_raylet_check_gc_period_milliseconds": "1000",
    "RAY_event_stats": "0",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "60000",
    # An ordinary photo or answer then goes in the call itself, which is quicker than through the object store.
    "RAY_max_direct_call_object_size": str(2**21),
}


def run_server(host: str, port: int, changes: dict[str, Any], announce: Callable[[str], None]) -> None:
    """Returns after SIGINT or SIGTERM, when everything that it started has stopped."""
    token = read_token(needed_for=None if is_loopback(host) else f"listening on {host}")
    serve_config(changes, MAX_DEFAULT_REPLICAS)
    settings.keep_for()  # Refuses a bad value before anything slow starts.
    if (settings.ray_address() or "").startswith("ray://"):
        raise InputError("serving needs RAY_ADDRESS=HOST:PORT on a node of the cluster, or `serve deploy`")
    with suppress(KeyboardInterrupt), bound(host, port) as listener, patch.dict(os.environ, PRIVATE_SERVE):
        _stop_on_sigterm()
        database()
        with cluster(), _services(changes) as services:
            from phototrace_serving.api import create_api

            config = uvicorn.Config(
                create_api(services, token), log_level="warning", ws="none", timeout_graceful_shutdown=STOP_SECONDS
            )
            listener.listen()
            announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
            uvicorn.Server(config).run([listener])


def _stop_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@contextmanager
def _services(changes: dict[str, Any]) -> Iterator[Services]:
    from ray import serve

    from phototrace_serving.application import bind_captioner, bind_services
    from phototrace_serving.services import Services

    _stop_on_sigterm()  # Again, since Ray has put in a handler that exits with an error.
    private = settings.ray_address() in (None, "local")
    config, store = serve_config(changes, capacity(), capacity(0, 1)), _store()
    _require_room(config)
    logging.getLogger("ray.serve").setLevel(logging.CRITICAL)
    serve.start(proxy_location="Disabled")
    try:
        handles = _deploy({"captioner": bind_captioner(config, store)})
        handles |= _deploy(bind_services(config, store, handles["captioner"]))
        yield Services(handles, config, min(capacity(), MAX_DEFAULT_REPLICAS) if private else 1)
    finally:
        if not private:  # A private cluster is about to go, with everything on it.
            _withdraw({PREFIX + name for name in config.services()})


def _store() -> dict[str, str]:
    """The settings that lead a replica to this command's database."""
    import ray

    if url := settings.database_url():
        return {"PHOTOTRACE_DATABASE_URL": url}
    if any(node["Alive"] and node["NodeManagerHostname"] != socket.gethostname() for node in ray.nodes()):
        raise InputError("serving on other machines needs a Postgres that they share: set PHOTOTRACE_DATABASE_URL")
    return {"PHOTOTRACE_DATABASE_URL": "", "PHOTOTRACE_HOME": str(settings.home())}


def _require_room(config: ServeConfig) -> None:
    """Ray would wait for ever for a replica that does not fit, such as the captioner's first."""
    services = config.services().values()
    for service in services:
        require(1, service.cpus, service.gpus)
    for resource, total in (("cpus", capacity(1, 0)), ("gpus", capacity(0, 1))):
        needed = sum(getattr(service, resource) * max(1, service.min_replicas) for service in services)
        if needed > total + 1e-9:
            raise InputError(f"the services need {needed:g} {resource} between them, but the cluster has {total}")


def _deploy(services: dict[str, Any]) -> dict[str, Any]:
    from ray import serve

    targets = [serve.RunTarget(service, PREFIX + name, route_prefix=None) for name, service in services.items()]
    try:
        return dict(zip(services, serve.run_many(targets), strict=True))
    except RuntimeError as error:
        raise UnavailableError(f"the services did not start: {str(error).strip().splitlines()[-1]}") from error


def _withdraw(applications: set[str]) -> None:
    """Leaves a shared cluster as it was found."""
    from ray import serve

    if serve.status().applications.keys() <= applications:
        serve.shutdown()
    else:
        for name in applications:
            serve.delete(name)
