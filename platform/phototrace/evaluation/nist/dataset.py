"""A data set's index, world, reference and node tables, joined into one record for each probe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from phototrace.errors import InputError
from phototrace.tables import read_table

PROBE_ID = "ProvenanceProbeFileID"
TABLE_FOLDERS = ("", "indexes/", "reference/", "reference/*/")
TABLE_NAMES = {
    "index": ("*-provenancegraphbuilding-index.csv", "*-provenance-index.csv", "*-provenancefiltering-index.csv"),
    "world": ("*-provenancegraphbuilding-world.csv", "*-provenance-world.csv", "*-provenancefiltering-world.csv"),
    "reference": ("*-provenance-ref.csv",),
    "node": ("*-provenance-ref-node.csv", "*-provenance-node.csv"),
}


@dataclass(frozen=True)
class Probe:
    id: str
    file: str
    journal_name: str
    journal: Path
    node: str
    """The probe's own id in the journal."""
    world_files: dict[str, str]
    """By journal id, the file of each of the probe's relatives that the world holds."""

    @property
    def files(self) -> dict[str, str]:
        return self.world_files | {self.node: self.file}


@dataclass(frozen=True)
class Dataset:
    """Paths inside the tables are relative to `root`."""

    root: Path
    index: Path
    world: Path
    reference: Path
    node: Path

    @classmethod
    def find(cls, root: Path) -> Self | None:
        """The data set in this folder, laid out as NIST ships it; None if it holds none of NIST's tables."""
        found = {kind: _find_table(root, names) for kind, names in TABLE_NAMES.items()}
        if not any(found.values()):
            return None
        for kind, paths in found.items():
            if len(paths) != 1:
                held = ", ".join(path.name for path in paths) or "none"
                raise InputError(f"{root} must hold one {kind} table ({TABLE_NAMES[kind][0]}); it holds {held}")
        return cls(root, **{kind: paths[0] for kind, paths in found.items()})

    def world_files(self) -> Iterator[str]:
        return (row["WorldFileName"] for row in read_rows(self.world, ["WorldFileName"]))

    def probes(self) -> list[Probe]:
        references = {
            row[PROBE_ID]: row for row in read_rows(self.reference, [PROBE_ID, "JournalName", "JournalFileName"])
        }
        own_nodes, relatives = self._journal_nodes()
        probes = []
        for row in read_rows(self.index, [PROBE_ID, "ProvenanceProbeFileName"]):
            probe = row[PROBE_ID]
            for table, known in ((self.reference, references), (self.node, own_nodes)):
                if probe not in known:
                    raise InputError(f"{table} has no row for the probe {probe}")
            journal_name, journal = references[probe]["JournalName"], self.root / references[probe]["JournalFileName"]
            file = row["ProvenanceProbeFileName"]
            probes.append(Probe(probe, file, journal_name, journal, own_nodes[probe], relatives[probe]))
        return probes

    def _journal_nodes(self) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        """The journal id of each file, and each probe's relatives in the world."""
        world = {row["WorldFileID"] for row in read_rows(self.world, ["WorldFileID"])}
        if not world:
            raise InputError(f"{self.world} lists no files")
        own_nodes: dict[str, str] = {}
        relatives: dict[str, dict[str, str]] = defaultdict(dict)
        for row in read_rows(self.node, [PROBE_ID, "WorldFileID", "WorldFileName", "JournalNodeID"]):
            if row["WorldFileID"] == row[PROBE_ID] or row["WorldFileID"] not in own_nodes:
                own_nodes[row["WorldFileID"]] = row["JournalNodeID"]
            if row["WorldFileID"] in world:
                relatives[row[PROBE_ID]][row["JournalNodeID"]] = row["WorldFileName"]
        return own_nodes, relatives


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[dict[str, str]]:
    for line, row in read_table(path, columns):
        if empty := [name for name in columns if not row[name]]:
            raise InputError(f"{path}, line {line}: {empty[0]} is empty")
        yield row


def _find_table(root: Path, names: Sequence[str]) -> list[Path]:
    for name in names:
        if paths := sorted(
            path for folder in TABLE_FOLDERS for path in root.glob(folder + name) if path.name[0] != "."
        ):
            return paths
    return []
