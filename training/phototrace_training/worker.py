"""What a training loop needs on each Ray Train worker, whatever the network."""

import math
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import cv2
import ray.train
import ray.train.torch
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from phototrace.errors import InputError, UnavailableError
from phototrace_training.run_folder import Point, RunFolder

STATE = "state.pt"
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""With Python's default, a fork server, each loader would import torch again and be sent a copy of the data."""


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...

    def load_state_dict(self, state: Any, /) -> object: ...


def read_state(file: Path) -> dict[str, Any]:
    """Checks the file's own checksums first, which torch does not: it would load a flipped bit in silence."""
    try:
        with zipfile.ZipFile(file) as archive:
            if archive.testzip() is None:
                return torch.load(file, map_location="cpu", weights_only=True)
    except zipfile.BadZipFile, FileNotFoundError:
        pass
    raise UnavailableError(f"the checkpoint {file} is damaged; --fresh starts the run anew")


class Worker:
    """Every worker must call `parallel`, `mean`, `gather`, `share_statistics` and `report` in the same order."""

    def __init__(self, folder: RunFolder, cpus: int) -> None:
        context = ray.train.get_context()
        self.rank, self.count = context.get_world_rank(), context.get_world_size()
        self.device: torch.device = ray.train.torch.get_device() if ray.get_gpu_ids() else torch.device("cpu")
        self.folder, self.cpus = folder, cpus
        self.curve: list[Point] = []
        self._gpu = self.device.type == "cuda"
        self._half = torch.bfloat16 if not self._gpu or torch.cuda.is_bf16_supported(False) else torch.float16
        self._scaler = torch.GradScaler(self.device.type, enabled=self._half == torch.float16)
        self._parts: dict[str, Stateful] = {}
        self._began = time.monotonic()
        if self._gpu:
            torch.cuda.set_device(self.device)
        torch.set_num_threads(cpus)
        cv2.setNumThreads(1)

    def resume(self, **parts: Stateful) -> int:
        """Names what checkpoints hold, and loads the last one if there is one. Returns the steps already done."""
        self._parts = parts | {"scaler": self._scaler}
        if checkpoint := ray.train.get_checkpoint():
            with checkpoint.as_directory() as folder:
                state = read_state(Path(folder) / STATE)
            for name, part in self._parts.items():
                part.load_state_dict(state["parts"][name])
            self.curve = state["curve"]
            self._began -= self.curve[-1]["seconds"]
        return int(self.curve[-1]["step"]) if self.curve else 0

    def parallel(self, network: nn.Module, **options: Any) -> nn.Module:
        """The network, wrapped so that gradients are averaged over workers. It must be on `device` already."""
        return ray.train.torch.prepare_model(network, move_to_device=False, parallel_strategy_kwargs=options)

    def batches(self, batches: Dataset, steps: Sequence[int], loaders: int | None = None) -> Iterator[Any]:
        """`batches[step]` for each step, made ahead in `loaders` processes: by default one a core, if there are two."""
        loaders = (self.cpus if self.cpus > 1 else 0) if loaders is None else loaders
        ahead = {"num_workers": loaders, "multiprocessing_context": START_METHOD} if loaders else {}
        return iter(DataLoader(batches, batch_size=None, sampler=steps, pin_memory=self._gpu, **ahead))

    def autocast(self) -> torch.autocast:
        """Mixed precision on a GPU, and nothing on a CPU."""
        return torch.autocast(self.device.type, self._half, enabled=self._gpu)

    def descend(self, loss: Tensor, optimizer: torch.optim.Optimizer, clip: float | None = None) -> None:
        optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        if clip:
            self._scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_([one for group in optimizer.param_groups for one in group["params"]], clip)
        self._scaler.step(optimizer)
        self._scaler.update()

    def mean(self, sums: Mapping[str, float], count: float) -> dict[str, float]:
        """Means over all workers, from each one's sums over its `count` items."""
        totals = torch.tensor([count, *sums.values()], dtype=torch.float64, device=self.device)
        distributed.all_reduce(totals)
        return dict(zip(sums, (totals[1:] / totals[0]).tolist(), strict=True))

    def gather(self, value: Any) -> list[Any]:
        """Each worker's value, by rank."""
        values = [None] * self.count
        distributed.all_gather_object(values, value)
        return values

    def share_statistics(self, network: nn.Module) -> None:
        """Averages batch normalisation's running statistics, which each worker gathers from its own shard."""
        for name, buffer in network.named_buffers():
            if name.endswith(("running_mean", "running_var")):
                distributed.all_reduce(buffer)
                buffer /= self.count

    def report(self, step: int, metrics: Mapping[str, float]) -> None:
        """Adds a point to the curve and saves a checkpoint. `step` counts the steps done."""
        if not all(map(math.isfinite, metrics.values())):
            raise InputError(f"training diverged by step {step}; lower the learning rate")
        self.curve.append(point := {"step": step, "seconds": round(time.monotonic() - self._began, 3), **metrics})
        if self.rank:
            ray.train.report(point)
            return
        self.folder.write_curve(self.curve)
        with tempfile.TemporaryDirectory() as folder:
            parts = {name: part.state_dict() for name, part in self._parts.items()}
            torch.save({"curve": self.curve, "parts": parts}, Path(folder) / STATE)
            ray.train.report(point, ray.train.Checkpoint.from_directory(folder))
