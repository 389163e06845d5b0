import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import floats
from PIL import Image

from phototrace.models.embedder import SHIPPED
from phototrace.models.folder import WEIGHTS, read_card, write_model
from phototrace_app.models import use_model
from phototrace_serving.embedding import Embeddings, vectors_json
from serve_support import encoded, small_case, upload
from support import sample


def without(document, *names):
    return {name: value for name, value in document.items() if name not in names}


def write_files(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def test_a_graph_is_what_the_command_prints_and_is_stored(server, cli, tmp_path):
    files = small_case() | {"notes.txt": b"not an image", "._astronaut-a.png": b"Apple's"}
    printed = json.loads(cli("graph", write_files(tmp_path, files), "--method", "sift", "--json").stdout)
    answer = server.http.post("/v1/graph?skip_unreadable=true", files=upload(files), data={"method": "sift"}).json()
    assert without(answer, "case") == without(printed, "case")
    assert len(answer["links"]) == 2 and [one["file"] for one in answer["skipped"]] == ["notes.txt"]

    address = f"/v1/cases/{answer['case']}"
    assert server.http.get(address).json() == answer
    assert server.http.get("/v1/cases").json()[0]["id"] == answer["case"]
    report = server.http.get(f"{address}/report")
    assert "astronaut-a.png" in report.text and "sandbox" in report.headers["content-security-policy"]
    assert [server.http.request(method, address).status_code for method in ("DELETE", "GET")] == [204, 404]


def test_awkward_names_stay_apart_and_stay_text(server):
    names = ["same.png", "same.png", "../../<b>=é\u202f.png"]
    files = [("files", pair) for pair in zip(names, small_case().values(), strict=True)]
    answer = server.http.post("/v1/graph?method=orb", files=files).json()
    assert {node["file"] for node in answer["nodes"]} == {"same.png", "same (2).png", names[2]}


def test_embeddings_are_of_the_upright_image(server):
    upright, exif = sample("coffee"), Image.Exif()
    exif[0x0112] = 6
    turned = upright.transpose(Image.Transpose.ROTATE_90)
    files = {"upright.png": encoded(upright, "PNG"), "turned.png": encoded(turned, "PNG", exif=exif)}
    answer = server.http.post("/v1/embed?patches=20", files=upload(files)).json()
    assert Embeddings.model_validate(answer).model_dump(mode="json") == answer
    first, second = answer["images"]
    assert (second["file"], second["width"], second["height"]) == ("turned.png", *upright.size)
    assert np.shape(first["vectors"]) == (20, 256) and np.allclose(
        np.linalg.norm(first["vectors"], axis=1), 1, atol=1e-3
    )
    assert first["points"] == second["points"] and np.allclose(first["vectors"], second["vectors"], atol=2e-4)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, min_side=0), elements=floats(-1, 1, width=32)))
def test_vectors_are_written_to_four_decimals(vectors):
    written = json.loads(vectors_json(vectors))
    assert written == [pytest.approx(row, abs=5.01e-5) for row in vectors.tolist()]


def test_uploads_join_a_collection_and_are_found_as_the_command_finds_them(server, cli, tmp_path):
    added = server.http.post("/v1/index?collection=desk", files=upload(small_case() | small_case("coffee"))).json()
    assert (added["added"], added["images"]) == (6, 6)
    query = {"query.jpg": encoded(sample().crop((40, 20, 480, 460)))}
    [found] = server.http.post("/v1/search?collection=desk", files=upload(query)).json()
    assert {match["file"] for match in found["matches"]} == set(small_case())
    assert found == json.loads(cli("search", write_files(tmp_path, query), "--collection", "desk", "--json").stdout)

    assert "desk" in [collection["name"] for collection in server.http.get("/v1/collections").json()]
    assert server.http.delete("/v1/collections/desk").status_code == 204
    assert server.http.post("/v1/search?collection=desk", files=upload(query)).status_code == 404


def test_a_new_default_model_reaches_running_replicas(server, tmp_path):
    def models_in_use():
        embedded = server.http.post("/v1/embed?patches=1", files=upload(small_case())).json()
        graph = server.http.post("/v1/graph?method=tae", files=upload(small_case())).json()
        return {embedded["images"][0]["model"], graph["model"]}

    shipped = read_card(SHIPPED)
    files = {name: (SHIPPED / name).read_bytes() for name in shipped.files}
    other = write_model(tmp_path, shipped.kind, shipped.network, files | {WEIGHTS: files[WEIGHTS] + b" "})
    assert models_in_use() == {shipped.id}
    use_model(str(tmp_path))
    try:
        assert models_in_use() == {other.id}
        assert [model["id"] for model in server.http.get("/v1/models").json() if model["default"]] == [other.id]
    finally:
        use_model("shipped")


def test_health_metrics_and_request_ids(server):
    assert server.http.get("/healthz").json()["status"] == "ok"
    assert server.http.get("/readyz").json()["replicas"]["graph"] >= 1
    missing = server.http.get("/v1/jobs/999999", headers={"X-Request-ID": "trace-17"})
    assert (missing.status_code, missing.headers["x-request-id"]) == (404, "trace-17")
    metrics = server.http.get("/metrics").text
    assert 'phototrace_requests_total{route="/v1/jobs/{job}",status="404"}' in metrics
    assert 'phototrace_replicas{service="captioner"}' in metrics
    assert "request=trace-17 GET '/v1/jobs/999999' 404" in server.log.read_text()


def test_the_docs_page_works_without_the_network(server, browser):
    with browser.new_page() as page:
        foreign = []
        page.route(lambda url: not url.startswith((server.url, "data:")), lambda route: foreign.append(route.abort()))
        page.goto(f"{server.url}/docs")
        page.get_by_text("/v1/graph").first.wait_for(timeout=120_000)
    assert foreign == []
