"""The real API over real sockets, with small limits and no replicas behind it."""

import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn

from phototrace_serving import limits
from phototrace_serving.api import create_api
from phototrace_serving.config import serve_config
from phototrace_serving.services import Services
from serve_support import upload, wait_for

START = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'
FORM = "multipart/form-data; boundary=b"


@pytest.fixture
def http(db, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_IN_FLIGHT", 1_000_000)
    monkeypatch.setattr(Services, "running_replicas", lambda _: {})
    api = create_api(Services({}, serve_config({"graph": {"max_requests": 2}}, 1)), None)
    running = uvicorn.Server(uvicorn.Config(api, lifespan="off", log_level="critical", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=running.run, args=([listener],))).start()
        with httpx.Client(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False, timeout=60
        ) as client:
            yield client
        running.should_exit = True
        thread.join()


@contextmanager
def begun_upload(http, content=b"", chunked=False):
    length = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {limits.MAX_BODY_BYTES}"
    body = b"%x\r\n%b\r\n" % (len(START + content), START + content) if chunked else START + content
    head = f"POST /v1/graph HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n{length}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", http.base_url.port), 60) as connection:
        connection.sendall(head.encode() + body)
        yield connection


def is_read(http, size=10):
    """422 says that the upload was let in and looked at."""
    return {422: True, 503: False}[http.post("/v1/graph", files=upload({"a.jpg": bytes(size)})).status_code]


def test_stalled_uploads_keep_nobody_out(http):
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(begun_upload(http))
        assert http.get("/readyz").status_code == 200
        assert is_read(http)


@pytest.mark.parametrize("trickle", [b"", b"x"])
def test_a_body_that_stalls_or_trickles_is_ended(http, monkeypatch, trickle):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.3)
    with begun_upload(http) as connection:
        connection.settimeout(0.05)

        def answer():
            try:
                return connection.recv(100)
            except TimeoutError:
                connection.sendall(trickle)

        assert wait_for(answer, 30).startswith(b"HTTP/1.1 408")


def test_a_slow_but_steady_body_is_read_to_its_end(http, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 1)

    def body():
        yield START
        for _ in range(12):
            time.sleep(0.1)
            yield bytes(limits.STALL_BYTES)
        yield b"\r\n--b--\r\n"

    assert http.post("/v1/graph", content=body(), headers={"Content-Type": FORM}).status_code == 422


@pytest.mark.parametrize("chunked", [False, True])
def test_bytes_count_as_they_come_and_readiness_says_so(http, chunked):
    with begun_upload(http, bytes(950_000), chunked):
        wait_for(lambda: http.get("/readyz").status_code == 503, 30)
        assert not is_read(http, 200_000)
    wait_for(lambda: http.get("/readyz").status_code == 200, 30)
    assert is_read(http, 200_000)
