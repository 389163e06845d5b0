"""Trying each part of the installation for real, and saying how to mend what fails."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version

from pydantic import BaseModel

from phototrace.errors import UnavailableError, first_line
from phototrace.models.hub import cached_folder
from phototrace_app import settings
from phototrace_app.extras import how_to_install

LEAST_FREE_BYTES = 2**30


class Diagnosis(BaseModel, frozen=True):
    part: str
    works: bool
    detail: str
    remedy: str | None = None


def diagnose() -> Iterator[Diagnosis]:
    for part, (probe, remedy) in PROBES.items():
        try:
            yield Diagnosis(part=part, works=True, detail=probe())
        except Exception as error:  # Whatever broke, the other parts are still worth trying.
            if isinstance(error, ModuleNotFoundError) and (advice := how_to_install(error, part.split()[0])):
                yield Diagnosis(part=part, works=True, detail=f"left out; {advice}")
            else:
                yield Diagnosis(part=part, works=False, detail=first_line(error), remedy=remedy)


def _home() -> str:
    home = settings.home()
    home.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=home).close()
    free = shutil.disk_usage(home).free
    if free < LEAST_FREE_BYTES:
        raise UnavailableError(f"{home} has only {free / 2**20:.0f} MB free")
    return f"{home}, {free / 2**30:.0f} GB free"


def _database() -> str:
    from phototrace_app.database import database
    from phototrace_db.schema import describe

    with database().transaction() as session:
        return f"{'embedded' if database().embedded else 'your own'} {describe(session.connection())}"


def _models() -> str:
    from phototrace.models.embedder import load_embedder
    from phototrace.provenance.scoring.scorer import load_scorer

    return f"{load_embedder().id} and {load_scorer().id}"


def _pretrained() -> str:
    """Only looks: a download of over a gigabyte is for the user to start."""
    from phototrace.commonsense.check import hub_models

    absent = [name for name in hub_models() if not cached_folder(name)]
    return f"`phototrace check` will download {', '.join(absent)} when it needs them" if absent else "downloaded"


def _torch() -> str:
    import torch
    import torchvision

    torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)  # Fails where the two builds do not match.
    gpus = [torch.cuda.get_device_name(at) for at in range(torch.cuda.device_count())]
    return f"{version('torch')}, {', '.join(gpus) or 'on the CPU'}"


def _ray() -> str:
    from phototrace_app.compute.cluster import capacity, cluster

    with cluster():
        return f"{settings.ray_address() or 'private'}, {capacity()} CPUs and {capacity(0, 1)} GPUs"


PROBES: dict[str, tuple[Callable[[], str], str]] = {
    "state folder": (_home, "Free some space, or set PHOTOTRACE_HOME to a folder that you can write to."),
    "database": (
        _database,
        "Check PHOTOTRACE_DATABASE_URL and that the server has pgvector, or unset it to use the embedded database.",
    ),
    "graph models": (_models, "Install phototrace again."),
    "check models": (_pretrained, "Set HF_HOME to a folder that you can read and write."),
    "torch": (_torch, "Install torch and torchvision together, so that their versions match."),
    "Ray": (_ray, "Check RAY_ADDRESS, or unset it to use a private Ray."),
}
