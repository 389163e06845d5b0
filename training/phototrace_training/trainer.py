"""Running a loop on every worker with Ray Train's TorchTrainer, through the loss of workers and nodes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from ray.train import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig, UserCallback
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.v2.api.exceptions import ControllerError, WorkerGroupError

from phototrace.errors import PhototraceError, UnavailableError, describe
from phototrace_app.compute.cluster import capacity, require
from phototrace_app.compute.ray_internals import is_wait_for_workers, lean_trainer, raised_by_worker
from phototrace_app.compute.spread import RETRIES, hide_gpus_not_given
from phototrace_training.loopback import LoopbackConfig, on_loopback
from phototrace_training.resources import Resources
from phototrace_training.run_folder import RunFolder
from phototrace_training.worker import Worker

Loop = Callable[[Worker], None]
POLL_SECONDS = "0.2"
"""Workers wait at a report until the one before is collected, which Ray does only every two seconds by default."""


def fit(loop: Loop, folder: RunFolder, resources: Resources, callbacks: Sequence[UserCallback] = ()) -> None:
    """Continues from the last checkpoint in `folder`. If lost nodes are not replaced, it goes on with fewer workers."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", POLL_SECONDS)
    if on_loopback():
        os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    while True:
        try:
            if refusal := _trainer(loop, folder, resources, callbacks).fit().return_value:
                raise refusal
            return
        except WorkerGroupError as error:
            raise UnavailableError(f"training failed: {_reason(error)}") from error
        except ControllerError as error:
            if not is_wait_for_workers(error.controller_failure):
                raise UnavailableError(f"training failed: {describe(error.controller_failure)}") from error
        require(1, resources.cpus, resources.gpus)
        resources = replace(resources, workers=min(resources.workers, capacity(resources.cpus, resources.gpus)))


def _trainer(loop: Loop, folder: RunFolder, resources: Resources, callbacks: Sequence[UserCallback]) -> TorchTrainer:
    size = {"CPU": resources.cpus} | ({"GPU": resources.gpus} if resources.gpus else {})
    backend = "nccl" if resources.gpus >= 1 else "gloo"  # NCCL refuses workers that share a GPU.
    return lean_trainer(
        lambda: _work(loop, folder, resources.cpus),
        torch_config=LoopbackConfig(backend, folder.path) if on_loopback() else TorchConfig(backend),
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
    hide_gpus_not_given()
    try:
        loop(Worker(folder, cpus))
    except PhototraceError as error:
        return error
    return None


def _reason(error: WorkerGroupError) -> str:
    failure = next(iter(error.worker_failures.values()), error)
    return describe(raised_by_worker(failure))
