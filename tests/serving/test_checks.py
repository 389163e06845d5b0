import pytest

from phototrace.commonsense.caption_files import described_by
from phototrace_app.checking.checks import check_captions
from serve_support import encoded, small_case, upload, wait_for
from support import sample

CAPTIONS = {"file": "a.jpg", "captions": ["a dog on the grass"]}


def judge(server):
    [line] = server.http.post("/v1/check/captions", json=[CAPTIONS]).json()
    return line


def test_captions_are_judged_as_the_command_judges_them_and_stored(server):
    line, [direct] = judge(server), check_captions([described_by(**CAPTIONS)])
    own = {"id": line["id"], "created_at": line["created_at"], "score": pytest.approx(direct.score)}
    assert line == direct.to_dict() | own
    assert server.http.get(f"/v1/checks/{line['id']}").json() == line
    assert line["id"] in [check["id"] for check in server.http.get("/v1/checks?flagged=false").json()]
    assert "a.jpg" in server.http.get(f"/v1/checks/{line['id']}/report").text


def test_a_rule_change_reaches_running_replicas(server):
    rule = {"text": "a dog on the grass", "kind": "abnormal"}
    assert not judge(server)["flagged"]
    added = server.http.post("/v1/rules", json=rule).json()
    assert added.pop("replaced") is None
    assert added in server.http.get("/v1/rules", params={"search": "dog grass", "kind": "abnormal"}).json()
    assert [finding["rule"] for finding in judge(server)["findings"]] == [added]
    assert server.http.delete("/v1/rules", params=rule).status_code == 204
    assert not judge(server)["flagged"]


def test_the_captioner_starts_for_the_first_image_and_stops_when_idle(server):
    assert server.running("captioner") == 0
    files = upload({"cat.jpg": encoded(sample("chelsea"))})
    [line] = server.http.post("/v1/check", files=files).json()
    assert any("cat" in region["caption"] for region in line["regions"]) and 0 <= line["score"] <= 1
    wait_for(lambda: server.running("captioner") == 0)
    assert server.http.post("/v1/check", files=files).json()[0]["regions"] == line["regions"]
    assert server.running("captioner") == 0  # The captions were stored.


def test_an_investigation_is_a_job_with_a_report(server):
    *archive, suspect = small_case().items()
    server.http.post("/v1/index?collection=archive", files=upload(dict(archive)))
    options = {"collection": "archive", "check": False, "report": True}
    found = server.result(server.http.post("/v1/investigate", params=options, files=upload(dict([suspect]))))
    assert {node["file"] for node in found["graph"]["nodes"]} == set(small_case())
    assert found["conclusion"] and found["sha256"] in found["report"]
