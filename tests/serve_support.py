"""A real `phototrace serve`, and uploads for it."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from case_support import chain_of_edits
from phototrace_serving.limits import DIRECT_FILES
from ray_support import family
from support import sample

ASLEEP = {name: {"min_replicas": 0} for name in ("embedding", "search", "detection")}
"""A config that starts quickly: only the graph service has a replica."""


class Server:
    def __init__(self, process, url, log):
        self.process, self.url, self.log = process, url, log
        self.http = httpx.Client(base_url=url, timeout=300, trust_env=False)

    def replicas(self, service):
        """The processes of this server's replicas."""
        found = []
        for process in family(self.process.pid):
            with suppress(psutil.Error):
                title = " ".join(process.cmdline())
                if title.startswith(f"ray::ServeReplica:phototrace-{service}:"):
                    found.append(process)
        return found

    def running(self, service):
        return self.http.get("/readyz").json().get("replicas", {}).get(service)

    def job(self, accepted):
        return self.http.get(accepted.headers["location"]).json()

    def finished(self, accepted):
        assert accepted.status_code == 202, accepted.text
        return wait_for(lambda: (job := self.job(accepted))["finished_at"] and job)

    def result(self, accepted):
        job = self.finished(accepted)
        assert job["status"] == "finished", job
        return self.http.get(job["result_url"]).json()


@contextmanager
def serving(folder, config=None, environment=None, port=0):
    """Stopped by SIGTERM on leaving, unless the test has ended it."""
    (folder / "serve.yaml").write_text(json.dumps(config or {}))
    command = [sys.executable, "-m", "phototrace_cli", "serve", "--port", str(port), "--config", folder / "serve.yaml"]
    log = folder / "serve.log"
    with log.open("w") as errors:
        pipes = {"stdout": subprocess.PIPE, "stderr": errors, "text": True}
        with subprocess.Popen(command, env=os.environ | (environment or {}), **pipes) as process:
            try:
                line = process.stdout.readline()
                assert line.startswith("Serving at"), log.read_text()
                server = Server(process, line.split()[2], log)
                with server.http:
                    yield server
            finally:
                process.terminate()


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.25)
    return result


def encoded(image, kind="JPEG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def upload(files):
    return [("files", (name, content)) for name, content in files.items()]


def small_case(photo="astronaut"):
    return {
        f"{photo}-{name}.png": encoded(image, "PNG") for name, image in zip("abc", chain_of_edits(photo), strict=True)
    }


def slow_case():
    """Just too many files for a direct answer."""
    photo = sample("coffee")
    return {f"{shift}.jpg": encoded(photo.crop((shift, 0, shift + 400, 300))) for shift in range(DIRECT_FILES + 1)}
