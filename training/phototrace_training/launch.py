"""One recorded training run of any kind: start or resume it, follow its curve, and register its model."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from phototrace.errors import UnavailableError
from phototrace.progress import Progress, silent
from phototrace_app.database import transaction
from phototrace_app.models import register_model
from phototrace_app.runs import get_run, recorded_run
from phototrace_db.runs import Run, store_curve, update_run
from phototrace_training.resources import Resources
from phototrace_training.run_folder import Point, RunFolder
from phototrace_training.trainer import Loop, fit

FOLLOW_SECONDS = 1


def run_training(
    kind: str,
    loop: Loop,
    config: dict[str, Any],
    data: str,
    resources: Resources,
    storage: Path,
    fresh: bool = False,
    progress: Progress = silent,
) -> Run:
    """Call inside `cluster()`. An unfinished run with the same `config` and `data` (a fingerprint) is resumed.

    `config` must have `steps`. The loop must leave its model in `worker.folder.model`.
    """
    with recorded_run(kind, [config, data], config | asdict(resources), config["steps"], storage, fresh) as run:
        folder = RunFolder(Path(run.folder))
        with _following(run, folder, progress):
            fit(loop, folder, resources)
        record_result(run.id, folder)
    shutil.rmtree(folder.path, ignore_errors=True)
    return get_run(run.id)


def record_result(run: int, folder: RunFolder) -> None:
    card = register_model(folder.model)
    with transaction() as session:
        store_curve(session, run, folder.read_curve())
        update_run(session, run, model_id=card.id)


@contextmanager
def _following(run: Run, folder: RunFolder, progress: Progress) -> Iterator[None]:
    """Copies the curve to the database as it grows. Training goes on while the database is away."""
    stopping = threading.Event()

    def follow() -> None:
        stored: list[Point] = []
        stage = f"Resuming run {run.id}" if run.step else f"Training run {run.id}"
        while True:
            last = stopping.wait(FOLLOW_SECONDS)
            with suppress(UnavailableError, OSError):
                if (curve := folder.read_curve()) != stored:
                    with transaction() as session:
                        store_curve(session, run.id, curve)
                    stored = curve
            progress(stage, int(stored[-1]["step"]) if stored else run.step, run.steps)
            if last:
                return

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stopping.set()
        follower.join()
