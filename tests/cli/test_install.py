"""The light install and the Makefile. `.ci/wheel` tries a real one."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from phototrace_app.extras import COMMANDS, LIBRARIES

ROOT = Path(__file__).parents[2]
LIGHT = f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {[name for names in LIBRARIES.values() for name in names]}:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
from phototrace_cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("command", "extra"), [("serve", "serve"), ("dashboard", "dashboard"), ("demo", "demo"), ("train tae .", "train")]
)
def test_a_command_whose_extra_is_missing_names_it_in_one_line(command, extra, tmp_path):
    done = subprocess.run([sys.executable, "-c", LIGHT, *command.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(rf"error: .* pip install 'phototrace\[{extra}\]'\n", done.stderr)


def test_the_extras_that_are_advised_exist():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {*LIBRARIES, *COMMANDS} <= extras.keys()


def test_a_command_that_loaded_triton_ends_in_silence():
    pytest.importorskip("triton")
    script = "import triton; from phototrace_cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_make_says_how_to_get_a_missing_python_and_keeps_what_is_there(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / ".python-version").write_text("3.99\n")
    (kept := tmp_path / ".venv").mkdir()
    done = subprocess.run(["make", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "phototrace needs Python 3.99" in done.stderr and kept.exists()
