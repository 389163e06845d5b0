from concurrent.futures import ThreadPoolExecutor

from serve_support import encoded, slow_case, small_case, upload, wait_for
from support import sample


def embed(server):
    return server.http.post("/v1/embed?patches=20", files=upload({"a.jpg": encoded(sample("coffee"))}))


def test_replicas_rise_and_fall_and_no_request_fails(server):
    statuses, risen = set(), []

    def keep_asking():
        while not risen:
            statuses.add(embed(server).status_code)

    with ThreadPoolExecutor(6) as pool:
        asking = [pool.submit(keep_asking) for _ in range(6)]
        try:
            wait_for(lambda: server.running("embedding") == 2)
        finally:
            risen.append(True)
    assert [one.exception() for one in asking] == [None] * 6
    wait_for(lambda: server.running("embedding") == 1)
    assert statuses == {200}


def test_overload_gives_503_and_a_time_to_come_back(server):
    files = upload({"a.jpg": encoded(sample("coffee"))})
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda _: server.http.post("/v1/embed?patches=50", files=files), range(64)))
    assert {answer.status_code for answer in answers} == {200, 503}
    assert all(int(answer.headers["retry-after"]) for answer in answers if answer.status_code == 503)


def test_a_large_case_is_a_job_that_outlives_its_replica(server):
    files = slow_case()
    accepted = server.http.post("/v1/graph?method=sift&name=outlives", files=upload(files))
    wait_for(lambda: server.job(accepted)["progress"]["total"])
    with ThreadPoolExecutor(1) as pool:
        direct = pool.submit(server.http.post, "/v1/graph?method=sift", files=upload(small_case()))
        for replica in server.replicas("graph"):
            replica.kill()
        assert direct.result().status_code == 200
    assert len(server.result(accepted)["nodes"]) == len(files)
    assert [case["name"] for case in server.http.get("/v1/cases").json()].count("outlives") == 1
    assert "was lost" in server.log.read_text()


def test_a_job_on_unusable_input_fails_with_the_reason(server):
    accepted = server.http.post("/v1/graph?job=true", files=upload({"alone.jpg": encoded(sample())}))
    job = server.finished(accepted)
    assert job["status"] == "failed" and "two usable images" in job["error"]
    assert server.http.get(job["result_url"]).status_code == 422
    assert [server.http.request(method, job["url"]).status_code for method in ("DELETE", "GET")] == [204, 404]
