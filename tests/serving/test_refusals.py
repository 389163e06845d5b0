import http.client
import struct
import threading
import zlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from phototrace_serving import limits
from ray_support import family, open_beyond_loopback
from serve_support import encoded, small_case, upload
from support import sample

UPLOAD_PATHS = ("/v1/embed", "/v1/graph", "/v1/index", "/v1/search", "/v1/check")


def png_claiming(width, height):
    content = bytearray(encoded(Image.new("L", (8, 8)), "PNG"))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


def test_every_port_is_on_loopback(server):
    assert open_beyond_loopback(family(server.process.pid)) == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_other_sites_are_refused(server, headers):
    for path in ("/v1/cases", "/healthz", "/-/routes"):
        assert server.http.get(path, headers=headers).status_code == 403
    assert server.http.post("/v1/graph", files=upload(small_case()), headers=headers).status_code == 403


def test_its_own_names_are_accepted(server):
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        assert server.http.get("/v1/cases", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_a_page_in_the_browser_cannot_drive_the_service(server, browser, tmp_path):
    post = "url => fetch(url, {method: 'POST', mode: 'no-cors', body: new FormData()}).catch(() => null)"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        with browser.new_page() as page:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            page.evaluate(post, f"{server.url}/v1/from-a-page")
        other.shutdown()
    server.http.get("/healthz")
    assert "POST '/v1/from-a-page' 403" in server.log.read_text()


@pytest.mark.parametrize("path", UPLOAD_PATHS)
def test_a_bad_image_is_named(server, path):
    server.http.post("/v1/index", files=upload(small_case())).raise_for_status()  # A search needs a collection.
    whole = encoded(sample("coffee"))
    bad = {"cut.jpg": (whole[: len(whole) // 2], 422), "page.jpg": (b"<html>", 422), "empty.jpg": (b"", 422)}
    for name, (content, status) in (bad | {"vast.png": (png_claiming(30_000, 30_000), 413)}).items():
        answer = server.http.post(path, files=upload(small_case() | {name: content}))
        assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (status, name)


def test_limits_give_413(server):
    many = {f"{number}.png": b"x" for number in range(limits.MAX_FILES + 1)}
    heavy = {f"{number}.png": png_claiming(16_000, 16_000) for number in range(25)}
    for files, reason in ((many, "files"), (heavy, "megapixels in all")):
        answer = server.http.post("/v1/graph", files=upload(files))
        assert answer.status_code == 413 and reason in answer.json()["detail"]


def test_too_many_bytes_are_refused_before_they_are_sent(server):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(limits.MAX_BODY_BYTES + 1)}
    connection.request("POST", "/v1/graph", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(server):
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'
    chunks = iter([start, *[bytes(2**20)] * (limits.MAX_BODY_BYTES // 2**20)])
    answer = server.http.post("/v1/graph", content=chunks, headers={"Content-Type": "multipart/form-data; boundary=b"})
    assert answer.status_code == 413 and "MiB" in answer.json()["detail"]


def test_images_arrive_only_as_uploads(server, tmp_path):
    sample().save(path := tmp_path / "photo.png")
    for fields in ({"files": str(path)}, {"files": f"{server.url}/docs-files/favicon.png"}):
        assert server.http.post("/v1/embed", data=fields).status_code == 422
    unknown = server.http.post("/v1/graph", files=upload(small_case()), data={"model": str(tmp_path)})
    assert unknown.status_code == 422 and "model" in unknown.json()["detail"]
