"""How many workers a run has, and their size."""

from dataclasses import dataclass

import ray

from phototrace.errors import InputError
from phototrace_app.compute.cluster import capacity, require

MOST_CPUS = 8
"""More cores than this add little to one worker, so they are taken only when asked for."""


@dataclass(frozen=True)
class Resources:
    workers: int = 1
    cpus: int = 1
    gpus: float = 0

    @classmethod
    def settle(cls, workers: int = 1, cpus: int | None = None, gpus: float | None = None) -> Resources:
        """Fills in what was not asked for from what the cluster has, and refuses what it can never have."""
        if gpus != 0 and capacity(0, 1) and not _torch_can_use_gpus(gpus or 1):
            if gpus:
                raise InputError("torch cannot use the cluster's GPUs; leave out --gpus to train on its cores")
            gpus = 0
        gpus = min(1, capacity(0, 1)) if gpus is None else gpus
        cpus = cpus or next((size for size in range(MOST_CPUS, 1, -1) if capacity(size, gpus) >= workers), 1)
        require(workers, cpus, gpus)
        return cls(workers, cpus, gpus)


def _torch_can_use_gpus(share: float) -> bool:
    """Ray also counts Apple's and AMD's GPUs, and those whose driver is too old for this build of torch."""
    return ray.get(ray.remote(num_cpus=0, num_gpus=share)(_has_cuda).remote())


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
