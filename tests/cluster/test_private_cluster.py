import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from phototrace.errors import UnavailableError
from phototrace_app.compute.cluster import cluster
from ray_support import family, open_beyond_loopback, recording_proxy, survivors

DRIVER = """
import os, sys
import ray
from phototrace_app.compute.cluster import cluster
from phototrace_app.compute.spread import spread

def work(_):
    print("a worker's chatter")
    return os.path.expanduser("~")

with cluster(1):
    [outcome] = spread(work, [0])
    print(outcome.value, ray.get_runtime_context().gcs_address, ray._private.worker._global_node.temp_dir, flush=True)
    sys.stdin.readline()
try:
    ray.put("a late call")
    print("a second Ray was started")
except ray.exceptions.RaySystemError:
    pass
"""
STRANGER = "import sys; from ray._raylet import GcsClient; GcsClient(sys.argv[1]).internal_kv_keys(b'', None, 5)"


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL], ids=["exit", "sigterm", "sigkill"])
def test_a_private_cluster_keeps_to_itself_and_leaves_nothing(tmp_path, ending):
    user_home, home = tmp_path / "user", tmp_path / ("a long name with spaces " * 6).strip()
    user_home.mkdir()
    with recording_proxy() as (proxy, requests):
        environment = os.environ | proxy | {"HOME": str(user_home), "PHOTOTRACE_HOME": str(home)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", DRIVER], env=environment, **pipes) as driver:
            workers_home, address, sockets = driver.stdout.readline().split()
            processes = family(driver.pid)
            assert {"raylet", "gcs_server"} <= {process.name() for process in processes}
            assert open_beyond_loopback(processes) == []
            if ending is None:
                assert_refuses_a_stranger(address, environment)
            else:
                driver.send_signal(ending)
                driver.wait()
            assert driver.communicate("\n")[0] == ""
        assert survivors(processes, seconds=20 if ending == signal.SIGKILL else 0) == []
    assert requests == []
    assert workers_home == str(user_home)  # So the model hub's cache is where the user has it.
    assert list(user_home.iterdir()) == []
    assert not Path(sockets).exists()
    assert (home / "logs" / "ray" / "raylet.out").exists()


def assert_refuses_a_stranger(address, environment):
    wrong_token = environment | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "0" * 64}
    done = subprocess.run([sys.executable, "-c", STRANGER, address], env=wrong_token, capture_output=True, text=True)
    assert "AuthenticationError" in done.stderr


def test_a_dead_or_malformed_address_is_refused_at_once(monkeypatch):
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound_but_not_listening.getsockname()[1]}"
        for given, reason in ((address, "refused"), (f"http://{address}", "must be HOST:PORT")):
            monkeypatch.setenv("RAY_ADDRESS", given)
            with pytest.raises(UnavailableError, match=reason), cluster():
                pass
