import subprocess
import sys

import pytest

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(server, tmp_path):
    options = f"--checks {CHECKS} --max-examples 10 --seed 1 --phases coverage,fuzzing --request-timeout 200"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options.split()]
    done = subprocess.run([*command, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Test cases" in done.stdout, done.stdout + done.stderr
