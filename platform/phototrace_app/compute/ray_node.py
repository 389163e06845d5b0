"""One private Ray node on loopback, kept by a process that ends the node when its parent stops or dies."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from phototrace.errors import UnavailableError
from phototrace_app import settings
from phototrace_app.compute.ray_internals import start_node

LOOPBACK = "127.0.0.1"
LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"


def private_environment() -> dict[str, str]:
    """What every process of one private cluster must share, the driver included."""
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this is what makes 127.0.0.1 Ray's own address.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),  # Without it, Ray writes a token to ~/.ray.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_API_SERVER_ADDRESS": "no-dashboard://",  # Ray's state calls then fail at once, and connect to nothing.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        "RAY_enable_gpu_metrics_collection": "0",
        "RAY_worker_niceness": "0",  # At Ray's 15, one busy program of the user's leaves a worker 3% of a core.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Under `uv run`, Ray would upload the current folder.
        "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # Otherwise a worker that is given no GPU sees them all.
        "GLOO_SOCKET_IFNAME": LOOPBACK_INTERFACE,
        "NCCL_SOCKET_IFNAME": LOOPBACK_INTERFACE,
    }


def log_folder() -> Path:
    """Where the logs of the last private cluster are kept."""
    return settings.home() / "logs" / "ray"


class PrivateNode:
    """Starts in the background. `private_environment()` must be in this process's environment."""

    def __init__(self, cpus: int | None = None, head: str | None = None) -> None:
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps({"cpus": cpus, "head": head})],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C goes to the command alone, which then stops the node in good order.
        )

    def wait(self) -> str:
        """The cluster's address, once the node is up."""
        assert self._keeper.stdout is not None
        answer = json.loads(self._keeper.stdout.readline() or '{"error": "its process ended"}')
        if "error" in answer:
            raise UnavailableError(f"Ray did not start: {answer['error']} (logs: {log_folder()})")
        return answer["address"]

    def stop(self) -> None:
        """Kills the node's processes, and returns when they have gone."""
        if self._keeper.returncode is None:
            self._keeper.communicate(b"stop\n")


def _start(folder: Path, cpus: int | None, head: str | None) -> Any:
    return start_node(
        node_ip_address=LOOPBACK,
        gcs_address=head,
        num_cpus=cpus,
        resources={"TPU": 0},  # Describing a TPU takes a request to Google's metadata address.
        temp_dir=str(folder),
        no_monitor=True,
        include_log_monitor=False,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
    )


def _kill_descendants() -> None:
    """Spares what has made a session of its own: an embedded Postgres that other commands may be using."""
    doomed = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if os.getsid(process.pid) == os.getsid(0):
                process.kill()
                doomed.append(process)
    psutil.wait_procs(doomed, timeout=1)


def _keep_logs(folder: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(log_folder(), ignore_errors=True)
        shutil.copytree(folder / "session_latest" / "logs", log_folder())


def _keep(cpus: int | None, head: str | None) -> None:
    """Answers with one line, then waits for a line or, if the parent dies, the end of standard input."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    folder = Path(tempfile.mkdtemp(prefix="phototrace-ray-", dir="/tmp"))  # A socket's path has about 100 bytes.
    try:
        node = _start(folder, cpus, head)
        print(json.dumps({"address": node.gcs_address}), file=answers, flush=True)
        sys.stdin.readline()
    except Exception as error:
        print(json.dumps({"error": " ".join(str(error).split())[:300]}), file=answers, flush=True)
    finally:
        _kill_descendants()
        if head is None:
            _keep_logs(folder)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # Ray's exit handlers would wait for the processes that have just been killed.


if __name__ == "__main__":
    _keep(**json.loads(sys.argv[1]))
