"""From a folder of labelled cases to a link scorer's folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch

from phototrace.errors import InputError
from phototrace.evaluation.cases import read_cases
from phototrace.models.export import to_onnx
from phototrace.models.folder import WEIGHTS, ModelCard, read_card, write_model
from phototrace.progress import Progress, silent, tracked
from phototrace.provenance.scoring.scorer import KIND, ONNX, OUTPUTS
from phototrace_training.edges.assess import assess
from phototrace_training.edges.examples import ComparedCase, read_example
from phototrace_training.edges.fit import calibrate, fit
from phototrace_training.edges.loss import Batch

MIN_CASES = 10
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Split:
    training: list[ComparedCase]
    calibration: list[ComparedCase]
    test: list[ComparedCase]
    names: list[str]


def read_split(folders: Sequence[Path], cache: Path, progress: Progress = silent) -> Split:
    """A tenth of the cases calibrates, and another tenth is only scored."""
    cases = [case for folder in folders for case in read_cases(folder)]
    for case in cases:
        if case.error:
            raise InputError(case.error)
    read = [read_example(case, cache) for case in tracked(cases, "Reading cases", len(cases), progress)]
    examples = [one for one in read if len(one.ends)]
    if len(examples) < MIN_CASES:
        raise InputError(f"training needs {MIN_CASES} cases with related images, and there are {len(examples)}")
    training = [one for at, one in enumerate(examples) if at % HELD_OUT_EVERY > 1]
    names = sorted({name for one in training for name in one.names})
    return Split(training, examples[::HELD_OUT_EVERY], examples[1::HELD_OUT_EVERY], names)


def train_edges(
    split: Split,
    out: Path,
    members: int,
    epochs: int,
    credit: str = "",
    progress: Progress = silent,
    start: Path | None = None,
) -> ModelCard:
    scorer = fit(split.training, split.names, members, epochs, progress, start)
    calibrate(scorer, Batch.of(split.calibration, split.names))
    training: dict[str, Any] = {
        "command": f"phototrace train edges CASES --out FOLDER --members {members} --epochs {epochs}",
        "started_from": start and read_card(start, KIND).id,
        "cases": {name: len(getattr(split, name)) for name in ("training", "calibration", "test")},
        "metrics": assess(scorer, split.test, split.names),
        "data": credit,
    }
    halves = {name: x.half() if name.startswith("members") else x for name, x in scorer.state_dict().items()}
    inputs = dict(zip(("features", "targets", "incoming"), Batch.of(split.training, split.names).inputs, strict=True))
    exported = to_onnx(scorer, inputs, ["logits"], {"incoming": (0, 1)})
    files = {WEIGHTS: safetensors.torch.save(halves), ONNX: exported}
    return write_model(
        out, KIND, "rivals", files, preprocessing={"features": split.names, "outputs": OUTPUTS}, training=training
    )


def ablate(split: Split, epochs: int, progress: Progress = silent) -> Iterator[tuple[str, dict[str, float]]]:
    """Held-out scores with everything, without each kind of evidence, and without all that seemed needless alone."""

    def without(*kinds: str) -> dict[str, float]:
        names = [name for name in split.names if name.partition(".")[0] not in kinds]
        return assess(fit(split.training, names, 1, epochs, progress), split.calibration + split.test, names)

    yield "nothing", (whole := without())
    alone = {kind: without(kind) for kind in sorted({name.partition(".")[0] for name in split.names})}
    yield from alone.items()
    needless = [kind for kind, scores in alone.items() if scores["loss"] <= whole["loss"]]
    if 1 < len(needless) < len(alone):
        yield ", ".join(needless), without(*needless)
