"""NIST's own test suite, run through the command."""

import csv

import pytest
from typer.testing import CliRunner

from phototrace_cli.main import app
from support import SHARED

SUITE = SHARED / "nist"


def read(path, separator="|"):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter=separator))


def comparable(rows):
    def cell(text):
        try:
            return f"{float(text):.9f}" if len(text) < 30 else text
        except ValueError:
            return text

    return sorted([(name, cell(text)) for name, text in row.items()] for row in rows)


RUNS = read(SUITE / "CASES.tsv", "\t") if SUITE.is_dir() else []


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run["checkfiles_dir"])
def test_every_table_equals_nists(run, tmp_path):
    data = SUITE / "provenanceScorerTests"
    prefix = f"{data / run['reference_prefix']}-provenance"
    paths = {
        "-x": f"{prefix}graphbuilding-index.csv",
        "-w": f"{prefix}graphbuilding-world.csv",
        "-r": f"{prefix}-ref.csv",
        "-n": f"{prefix}-node.csv",
        "-s": data / run["system_output_csv"],
        "-R": data,
        "-S": data,
        "-o": tmp_path,
    }
    arguments = ["score", run["scorer"], *run["flags"].split(), *(str(word) for pair in paths.items() for word in pair)]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    expected = sorted((data / "checkfiles" / run["checkfiles_dir"]).glob("*.csv"))
    assert [path.name for path in expected] == sorted(path.name for path in tmp_path.iterdir())
    for path in expected:
        assert comparable(read(tmp_path / path.name)) == comparable(read(path)), path.name
