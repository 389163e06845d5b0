"""All the code that reaches into Ray's private parts or patches them. They are why Ray's minor version is pinned."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch


def forbid_starting_by_itself() -> None:
    """A thread that called Ray after its shutdown would otherwise start a new one, open on every interface."""
    from ray._private import auto_init_hook

    auto_init_hook.enable_auto_connect = False


@contextmanager
def private_settings_reread() -> Iterator[None]:
    """Ray reads its token and its loopback switch once, which may have been before they were set."""
    from ray._private import ray_constants
    from ray._private.authentication_test_utils import reset_auth_token_state

    reset_auth_token_state()
    try:
        with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
            yield
    finally:
        reset_auth_token_state()


def notices_on_standard_error() -> AbstractContextManager[object]:
    """Ray reports a lost worker on standard output, where it would break a command's JSON."""
    from ray._private import worker

    show = worker.print_to_stdstream
    return patch.object(worker, "print_to_stdstream", lambda data, **how: show(data | {"is_err": True}, **how))


def start_node(**parameters: Any) -> Any:
    """Without the dashboard process, which `ray.init` always starts.

    That asks cloud metadata addresses and posts a usage report even when reports are off.
    """
    from ray._private import node, parameter, utils

    class NodeWithoutDashboard(node.Node):
        def start_api_server(self, **_: object) -> None:
            pass

    # Told that the dashboard's packages are missing, the node's agent opens no ports and polls nothing.
    utils.get_dashboard_dependency_error = ImportError
    head = parameters["gcs_address"] is None
    return NodeWithoutDashboard(parameter.RayParams(**parameters), head=head, shutdown_at_exit=False, spawn_reaper=True)


def free_abandoned_reservations() -> None:
    """A killed Ray Train run keeps its cores reserved. Ray's own cleaner needs the dashboard, so this stands in."""
    import ray
    from ray._private.state import state
    from ray.core.generated.gcs_pb2 import PlacementGroupTableData
    from ray.util.placement_group import PlacementGroup, remove_placement_group

    job = ray.get_runtime_context().get_job_id()
    for group in map(PlacementGroupTableData.FromString, state._connect_and_get_accessor().get_placement_group_table()):
        held = group.creator_job_id.hex() == job and group.state != group.REMOVED and not group.is_detached
        if held and group.creator_actor_dead and not ray.ActorID(group.creator_actor_id).is_nil():
            remove_placement_group(PlacementGroup(ray.PlacementGroupID(group.placement_group_id)))


def autoscaled_groups() -> list[tuple[dict[str, float], int]]:
    """The resources of each kind of node that an autoscaler may add, and how many: -1 for no limit."""
    from ray._private.state import state
    from ray.util.client import ray as client

    config = None if client.is_connected() else state.get_cluster_config()
    return [(dict(group.resources), group.max_count) for group in config.node_group_configs] if config else []


def keep_replica_port_on_own_address() -> None:
    """Serve opens a replica's gRPC port on every interface, after the constructor, and has no setting for it."""
    import ray
    from ray._common.network_utils import build_address
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _everywhere: add_port_to_grpc_server(server, address)


def lean_trainer(*arguments: Any, **options: Any) -> Any:
    """A TorchTrainer that leaves Ctrl-C alone and starts two processes fewer."""
    from ray.train.torch import TorchTrainer
    from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
    from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback

    class LeanTrainer(TorchTrainer):
        def _register_sigint_handler(self, controller: Any) -> None:
            """Ray's handler would end the command with status 0, as if it had finished."""

        def _create_default_callbacks(self) -> list[Any]:
            spared = DatasetsCallback, PlacementGroupCleanerCallback
            return [callback for callback in super()._create_default_callbacks() if not isinstance(callback, spared)]

    return LeanTrainer(*arguments, **options)


def is_wait_for_workers(failure: BaseException) -> bool:
    from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

    return isinstance(failure, WorkerGroupStartupTimeoutError)


def raised_by_worker(failure: BaseException) -> BaseException:
    return getattr(failure, "_base_exc", failure)
