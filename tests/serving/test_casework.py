import hashlib

from serve_support import small_case, upload


def test_a_case_is_worked_and_an_image_erased_over_http(server):
    http, files = server.http, small_case()
    first, second, third = files
    case = http.post("/v1/graph", files=upload({name: files[name] for name in (first, second)})).json()["case"]
    address = f"/v1/cases/{case}"
    decision = {"source": first, "target": 1, "verdict": "confirm", "note": "asked\0"}
    assert http.post(f"{address}/decisions", json=decision).json()["decisions"][0]["note"] == "asked"
    assert http.post(f"{address}/decisions", json=decision | {"target": "nobody"}).status_code == 404
    assert http.post(f"{address}/sightings", json=[{"file": first, "first_seen": "1/2/24"}]).status_code == 422
    http.post(f"{address}/sightings.csv", files={"file": f"file,first seen\n{first},2024-03-01".encode()})
    grown = http.post(f"{address}/images", files=upload({third: files[third]})).json()
    assert [len(grown[key]) for key in ("nodes", "decisions", "timeline")] == [3, 1, 1]
    assert f"{first},{second},edit" in http.get(f"{address}/links.csv").text
    assert http.delete(f"{address}/decisions/last").json()["decisions"] == []
    assert len(http.delete(f"{address}/images", params={"file": third}).json()["nodes"]) == 2
    http.patch(address, json={"name": "São Tomé"})
    assert [one["id"] for one in http.get("/v1/cases?name=sao tome").json()] == [case]

    http.post("/v1/index?collection=sorted", files=upload(files))
    found = server.result(http.post("/v1/collections/sorted/families"))
    assert found == [{"family": 1, "size": 3, "files": [first, second, third]}]

    image = f"/v1/images/{hashlib.sha256(files[first]).hexdigest()}"
    assert f"case {case} (São Tomé)" in http.delete(image).json()["places"]
    assert http.get(image).json()["places"] == []
    assert [node["file"] for node in http.get(address).json()["nodes"]] == [second]
    http.delete(address)
    http.delete("/v1/collections/sorted")


def test_a_check_is_deleted(server):
    images = [{"file": "a", "captions": ["a dog on the grass"]}]
    [check] = server.http.post("/v1/check/captions?mode=paper", json=images).json()
    statuses = [server.http.request(method, f"/v1/checks/{check['id']}").status_code for method in ("DELETE", "GET")]
    assert statuses == [204, 404]
