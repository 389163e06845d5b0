"""Running a loop on every worker with Ray Train's TorchTrainer, through the loss of workers and nodes."""

import os
import secrets
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray.train import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig, UserCallback
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.torch.config import _set_torch_distributed_env_vars, _setup_torch_process_group, _TorchBackend
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError
from ray.train.v2.api.exceptions import ControllerError, WorkerGroupError

from phototrace.errors import PhototraceError, UnavailableError
from phototrace_app.cluster import RETRIES, capacity, describe, require
from phototrace_app.ray_node import LOOPBACK, LOOPBACK_INTERFACE
from phototrace_training.resources import Resources
from phototrace_training.run_folder import RunFolder
from phototrace_training.worker import Worker

Loop = Callable[[Worker], None]
POLL_SECONDS = "0.2"
"""Workers wait at a report until the one before is collected, which Ray does only every two seconds by default."""


def fit(loop: Loop, folder: RunFolder, resources: Resources, callbacks: Sequence[UserCallback] = ()) -> None:
    """Continues from the last checkpoint in `folder`. If lost nodes are not replaced, it goes on with fewer workers."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", POLL_SECONDS)
    while True:
        try:
            if refusal := _trainer(loop, folder, resources, callbacks).fit().return_value:
                raise refusal
            return
        except WorkerGroupError as error:
            raise UnavailableError(f"training failed: {_reason(error)}") from error
        except ControllerError as error:
            if not isinstance(error.controller_failure, WorkerGroupStartupTimeoutError):
                raise UnavailableError(f"training failed: {describe(error.controller_failure)}") from error
        require(1, resources.cpus, resources.gpus)
        resources = replace(resources, workers=min(resources.workers, capacity(resources.cpus, resources.gpus)))


def _trainer(loop: Loop, folder: RunFolder, resources: Resources, callbacks: Sequence[UserCallback]) -> TorchTrainer:
    size = {"CPU": resources.cpus} | ({"GPU": resources.gpus} if resources.gpus else {})
    backend = "nccl" if resources.gpus >= 1 else "gloo"  # NCCL refuses workers that share a GPU.
    return _Trainer(
        lambda: _work(loop, folder, resources.cpus),
        torch_config=(_LoopbackConfig if _on_loopback() else TorchConfig)(backend=backend),
        scaling_config=ScalingConfig(
            num_workers=resources.workers, use_gpu=resources.gpus > 0, resources_per_worker=size
        ),
        run_config=RunConfig(
            storage_path=str(folder.path),
            name="checkpoints",
            checkpoint_config=CheckpointConfig(num_to_keep=1),
            failure_config=FailureConfig(max_failures=RETRIES, controller_failure_limit=0),
            callbacks=list(callbacks),
        ),
    )


def _work(loop: Loop, folder: RunFolder, cpus: int) -> PhototraceError | None:
    """Returns an error that a restart cannot mend, since Ray would answer a raised one with restarts."""
    try:
        loop(Worker(folder, cpus))
    except PhototraceError as error:
        return error
    return None


def _reason(error: WorkerGroupError) -> str:
    failure = next(iter(error.worker_failures.values()), error)
    return describe(getattr(failure, "_base_exc", failure))


def _on_loopback() -> bool:
    return all(node["NodeManagerAddress"] == LOOPBACK for node in ray.nodes())


class _Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray's handler would end the command with status 0, as if it had finished."""

    def _create_default_callbacks(self) -> list[Any]:
        """Ray's cleaner needs the dashboard, and without one would outlive its run. `cluster()` does its job."""
        callbacks = super()._create_default_callbacks()
        return [callback for callback in callbacks if not isinstance(callback, PlacementGroupCleanerCallback)]


class _LoopbackConfig(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return _LoopbackBackend


class _LoopbackBackend(_TorchBackend):
    """Workers on one machine meet through a file, because torch's TCP store listens on every interface."""

    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        self._file = Path(tempfile.gettempdir()) / f"phototrace-workers-{secrets.token_hex(8)}"
        worker_group.execute(_join_on_loopback, backend_config.backend, self._file)

    def on_shutdown(self, worker_group: Any, backend_config: TorchConfig) -> None:
        try:
            super().on_shutdown(worker_group, backend_config)
        finally:
            self._file.unlink(missing_ok=True)


def _join_on_loopback(backend: str, file: Path) -> None:
    os.environ.update(GLOO_SOCKET_IFNAME=LOOPBACK_INTERFACE, NCCL_SOCKET_IFNAME=LOOPBACK_INTERFACE)
    _set_torch_distributed_env_vars()
    context = ray.train.get_context()
    _setup_torch_process_group(backend, context.get_world_rank(), context.get_world_size(), f"file://{file}")
