"""What a run keeps on shared storage beside Ray's checkpoints. Workers write it, and only the command uses Postgres."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phototrace.outputs import write_output

Point = dict[str, float]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    def write_curve(self, curve: Sequence[Point]) -> None:
        write_output(self.path / "curve.json", json.dumps(curve))

    def read_curve(self) -> list[Point]:
        try:
            return json.loads((self.path / "curve.json").read_bytes())
        except FileNotFoundError:
            return []
