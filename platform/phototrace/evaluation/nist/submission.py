"""A system's answers in NIST's form: one table, and a JSON file for each probe."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phototrace.errors import InputError
from phototrace.evaluation.nist.dataset import PROBE_ID, Probe
from phototrace.outputs import write_output
from phototrace.tables import read_table, to_csv

OUTPUT, STATUS, OLD_STATUS = "ProvenanceOutputFileName", "ProvenanceProbeStatus", "IsOptOut"
SCORED_STATUS = re.compile("processed|n", re.IGNORECASE)
DROPPED_STATUS = re.compile("nonprocessed|failedvalidation|y|(is)?optout[a-z]*", re.IGNORECASE)


@dataclass(frozen=True)
class NistTrial:
    probe: Probe
    output_name: str
    output: Path


def read_trials(probes: Sequence[Probe], table: Path, folder: Path, allow_disparity: bool = False) -> list[NistTrial]:
    """The trials to score. One that the system opted out of, or did not process, is left out."""
    rows = list(read_table(table, [PROBE_ID, OUTPUT], [STATUS, OLD_STATUS]))
    if not allow_disparity:
        _check_same_probes(table, [probe.id for probe in probes], [row[PROBE_ID] for _, row in rows])
    by_id, trials = {probe.id: probe for probe in probes}, []
    for line, row in rows:
        status = row.get(STATUS, row.get(OLD_STATUS, "Processed"))
        if row[PROBE_ID] not in by_id or DROPPED_STATUS.fullmatch(status):
            continue
        if not SCORED_STATUS.fullmatch(status):
            known = "Processed, NonProcessed, FailedValidation or OptOut" if STATUS in row else "Y or N"
            raise InputError(f"{table}, line {line}: the status is {status!r}, and must be {known}")
        if not row[OUTPUT]:
            raise InputError(f"{table}, line {line}: {OUTPUT} is empty")
        trials.append(NistTrial(by_id[row[PROBE_ID]], row[OUTPUT], folder / row[OUTPUT]))
    if not trials:
        raise InputError(f"{table} has no processed trial to score")
    return sorted(trials, key=lambda trial: trial.probe.journal.as_posix())


def _check_same_probes(table: Path, indexed: list[str], answered: list[str]) -> None:
    missing, extra = Counter(indexed) - Counter(answered), Counter(answered) - Counter(indexed)
    for probes, fault in ((missing, "lacks probes of the index"), (extra, "has probes twice or beyond the index")):
        if probes:
            named = ", ".join(list(probes)[:3]) + (f" and {len(probes) - 3} more" if len(probes) > 3 else "")
            raise InputError(f"{table} {fault}: {named}; -t scores the rest anyway")


def write_submission(folder: Path, answers: Iterable[tuple[str, dict[str, Any]]]) -> Path:
    """Writes each probe's system JSON and then the table, which is named after the folder, as NIST asks."""
    rows = []
    for probe, document in answers:
        if Path(probe).name != probe:
            raise InputError(f"the probe id {probe!r} cannot be a file's name")
        write_output(folder / "jsons" / f"{probe}.json", json.dumps(document))
        confidence = max((node["nodeConfidenceScore"] for node in document["nodes"]), default=0.0)
        rows.append((probe, confidence, f"jsons/{probe}.json", "Processed"))
    table = folder / f"{folder.name}.csv"
    write_output(table, to_csv((PROBE_ID, "ConfidenceScore", OUTPUT, STATUS), rows, "|"))
    return table
