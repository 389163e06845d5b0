"""Each fault is made in namespaces of the test's own, so that nothing else on the machine feels it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from case_support import write_case
from phototrace.provenance.scoring.scorer import SHIPPED

FULL_DISK = """
set -e
phototrace() { "$PYTHON" -m phototrace_cli "$@"; }
mount -t tmpfs -o size=120m none "$DISK"
phototrace graph "$FIRST" --name first --out "$DISK/report.html" >/dev/null 2>&1
sha256sum "$DISK/report.html" >"$FIRST.sum"
cat /dev/zero >"$DISK/filler" 2>/dev/null || true
phototrace graph "$SECOND" --name second --out "$DISK/report.html" >/dev/null && exit 9
rm "$DISK/filler"
sha256sum --check --quiet "$FIRST.sum"
phototrace cases list --json
"""


def isolated(options, command, **environment):
    prefix = ["unshare", *options.split()]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux namespaces")
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run([*prefix, *map(str, command)], capture_output=True, text=True, env=environment)


@pytest.fixture
def images(tmp_path):
    return write_case(tmp_path / "case") / "images"


def test_a_user_who_is_not_root_and_has_no_network_gets_a_graph(images, tmp_path):
    command = [sys.executable, "-m", "phototrace_cli", "graph", images, "--json"]
    done = isolated("--map-user=1000 --map-group=1000 --net", command, PHOTOTRACE_HOME=tmp_path / "home")
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["links"]) == 2


def test_a_full_disk_is_one_line_and_loses_nothing(images, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    done = isolated(
        "--map-user=1000 --map-group=1000 --keep-caps --mount",
        ["bash", "-c", FULL_DISK],
        PYTHON=sys.executable,
        DISK=disk,
        PHOTOTRACE_HOME=disk / "home",
        FIRST=images,
        SECOND=write_case(tmp_path / "other", "coffee") / "images",
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("\n") == 1
    assert "No space left on device" in done.stderr
    assert [json.loads(line)["name"] for line in done.stdout.splitlines()] == ["first"]


def test_a_damaged_scorer_is_refused_by_name(db, cli, images, tmp_path):
    network = shutil.copytree(SHIPPED, tmp_path / "scorer") / "network.onnx"
    network.write_bytes(network.read_bytes()[:-100])
    done = cli("graph", images, "--weights", network.parent, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "network.onnx" in done.stderr


def test_the_doctor_names_what_is_broken_and_still_tries_the_rest(cli, tmp_path):
    nowhere = {"PHOTOTRACE_DATABASE_URL": f"postgresql://me@/db?host={tmp_path}"}
    done = cli("doctor", "--json", check=False, env=os.environ | nowhere)
    parts = {one["part"]: one for one in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1
    assert [name for name, one in parts.items() if not one["works"]] == ["database"]
    assert "PHOTOTRACE_DATABASE_URL" in parts["database"]["remedy"]
