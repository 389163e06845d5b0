"""Downloads, against a hub of the test's own on loopback."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from phototrace.downloads import download
from phototrace.errors import UnavailableError
from phototrace.models.hub import REVISIONS

NAME = "facebook/dinov2-small"
FILES = {"config.json": b"{}", "model.safetensors": bytes(range(256)) * 50_000, "vocab.txt": b"a"}
FETCH = """
import sys, time
from phototrace.errors import UnavailableError
from phototrace.models import hub
time.sleep = lambda _: None
try:
    print(getattr(hub, sys.argv[1])(sys.argv[2]))
except UnavailableError as error:
    sys.exit(f"refused: {error}")
assert "torch" not in sys.modules
"""


class Hub(BaseHTTPRequestHandler):
    """The server's `faults` holds, for each file, what goes wrong with its next downloads."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers["Range"]))
        name, faults = self.path.rpartition("/")[2], self.server.faults
        fault = faults.get("all") or (faults[name].pop() if self.command == "GET" and faults.get(name) else None)
        content = FILES.get(name) or self.listing()
        start = int((self.headers["Range"] or "bytes=0-").removeprefix("bytes=").partition("-")[0])
        self.send_response(429 if fault == "limited" else 206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", REVISIONS[NAME])
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[start : len(content) - (fault == "cut")])

    do_HEAD = do_GET

    def listing(self):
        files = [{"type": "file", "path": name, "size": len(one), "oid": "0" * 40} for name, one in FILES.items()]
        return json.dumps(files if "/tree/" in self.path else {"id": NAME, "sha": REVISIONS[NAME]}).encode()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.faults, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch(url, cache, function="model_file"):
    own = {"HF_ENDPOINT": url, "HF_HOME": str(cache), "HF_HUB_CACHE": str(cache), "no_proxy": "127.0.0.1"}
    environment = os.environ | own | {"HF_TOKEN": "", "HF_HUB_OFFLINE": "0"}
    return subprocess.run(
        [sys.executable, "-c", FETCH, function, NAME], env=environment, capture_output=True, text=True
    )


def test_a_cut_or_limited_download_resumes_at_the_pinned_revision_and_is_then_never_asked_for(hub, tmp_path):
    hub.faults["model.safetensors"] = ["limited", "cut"]
    path = fetch(hub.url, tmp_path).stdout.strip()
    assert (tmp_path / path).read_bytes() == FILES["model.safetensors"]
    assert hub.requests[-1][2] is not None
    assert all(REVISIONS[NAME] in asked for _, asked, _ in hub.requests if "/resolve/" in asked)
    hub.requests.clear()
    assert (fetch(hub.url, tmp_path).stdout.strip(), hub.requests) == (path, [])


def test_a_folder_that_was_cut_off_says_so_and_is_not_taken_for_whole(hub, tmp_path):
    hub.faults["vocab.txt"] = ["cut"] * 99
    assert "refused: cannot download the model" in fetch(hub.url, tmp_path, "model_folder").stderr
    hub.faults.clear()
    folder = tmp_path / fetch(hub.url, tmp_path, "model_folder").stdout.strip()
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == FILES
    hub.requests.clear()
    assert (fetch(hub.url, tmp_path, "model_folder").returncode, hub.requests) == (0, [])


def test_a_hub_that_is_limiting_or_absent_is_one_line_at_once(hub, tmp_path):
    hub.faults["all"] = "limited"
    [line] = fetch(hub.url, tmp_path).stderr.splitlines()
    assert "limiting requests" in line and len([one for one in hub.requests if "/resolve/" in one[1]]) == 1
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        [line] = fetch(f"http://127.0.0.1:{not_listening.getsockname()[1]}", tmp_path).stderr.splitlines()
    assert f"hf download {NAME} --revision" in line


@pytest.mark.parametrize(("fault", "reason"), [("cut", "closed after"), ("limited", "429")])
def test_a_data_set_that_is_cut_off_or_limited_says_so(hub, tmp_path, monkeypatch, fault, reason):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    hub.faults["all"] = fault
    with pytest.raises(UnavailableError, match=reason):
        download(f"{hub.url}/model.safetensors", tmp_path / "file")
