"""How many workers a run has, and their size."""

from dataclasses import dataclass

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
        gpus = min(1, capacity(0, 1)) if gpus is None else gpus
        cpus = cpus or next((size for size in range(MOST_CPUS, 1, -1) if capacity(size, gpus) >= workers), 1)
        require(workers, cpus, gpus)
        return cls(workers, cpus, gpus)
