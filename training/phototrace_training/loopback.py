"""Joining the workers of one machine through a file, because torch's TCP store listens on every interface.

Ray's controller loads this module, and starts seconds sooner for not importing torch.
"""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
from ray.train.backend import Backend, BackendConfig

from phototrace_app.compute.ray_node import LOOPBACK, LOOPBACK_INTERFACE


def on_loopback() -> bool:
    return all(node["NodeManagerAddress"] == LOOPBACK for node in ray.nodes())


@dataclass
class LoopbackConfig(BackendConfig):
    backend: str
    folder: Path

    @property
    def backend_cls(self) -> type:
        return _LoopbackBackend


class _LoopbackBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, config: LoopbackConfig) -> None:
        worker_group.execute(_join, config.backend, config.folder / f"workers-{secrets.token_hex(8)}")


def _join(backend: str, file: Path) -> None:
    from torch import distributed

    os.environ.update(GLOO_SOCKET_IFNAME=LOOPBACK_INTERFACE, NCCL_SOCKET_IFNAME=LOOPBACK_INTERFACE)
    context = ray.train.get_context()
    rank, workers = context.get_world_rank(), context.get_world_size()
    store = distributed.FileStore(str(file), workers)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=workers)
