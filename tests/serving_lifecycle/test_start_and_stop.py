import signal
import socket

import pytest
import ray

from phototrace.errors import InputError
from phototrace_serving.config import read_changes, serve_config
from ray_support import family, loopback_cluster, survivors
from serve_support import ASLEEP, serving, slow_case, upload, wait_for

TOKEN = "a-token-of-some-length"


@pytest.mark.slow
def test_a_job_survives_a_killed_server_and_ctrl_c_leaves_nothing(tmp_path):
    """The first server has a Ray of its own; the second joins a cluster, and has a token."""
    home = {"PHOTOTRACE_HOME": str(tmp_path / "home")}
    with serving(tmp_path, ASLEEP, home) as server:
        accepted = server.http.post("/v1/graph?method=sift", files=upload(slow_case()))
        wait_for(lambda: server.job(accepted)["status"] == "running")
        processes, port = family(server.process.pid), server.http.base_url.port
        server.process.kill()
    assert survivors(processes, seconds=60) == []

    with loopback_cluster(2, ()), serving(tmp_path, ASLEEP, home | {"PHOTOTRACE_TOKEN": TOKEN}, port) as server:
        for wrong in ({}, {"Authorization": "Bearer " + "x" * len(TOKEN)}, {"Authorization": TOKEN}):
            assert {server.http.get(path, headers=wrong).status_code for path in ("/v1/jobs", "/metrics")} == {401}
        assert server.http.get("/healthz", headers={"Host": "a-pod.example"}).status_code == 200
        server.http.headers["Authorization"] = f"Bearer {TOKEN}"
        assert len(server.result(accepted)["nodes"]) == len(slow_case())
        assert len(server.http.get("/v1/cases").json()) == 1
        processes = family(server.process.pid)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0
        wait_for(lambda: not ray.util.list_named_actors(all_namespaces=True))
        assert survivors(processes, seconds=60) == []


def test_what_cannot_work_is_refused_before_ray_starts(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("PHOTOTRACE_TOKEN", raising=False)
    (config := tmp_path / "serve.yaml").write_text("graph: {max_replica: 4}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, reason in (
            (["--host", "0.0.0.0"], "PHOTOTRACE_TOKEN"),
            (["--config", config], "graph.max_replica"),
            ([], "in use"),
        ):
            done = cli("serve", "--port", port, *options, check=False)
            assert done.returncode == 1 and reason in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("cores", [1, 2, 3, 8, 64])
def test_by_default_every_service_fits_at_its_largest(cores):
    services = serve_config({}, cores).services().values()
    assert sum(service.cpus * service.max_replicas for service in services) <= cores
    assert all(service.threads * service.max_replicas <= cores for service in services)


def test_a_config_changes_only_what_it_names():
    config = serve_config({"graph": {"max_replicas": 5}}, 2)
    assert (config.graph.max_replicas, config.graph.cpus) == (5, config.search.cpus)
    for changes in ({"grahp": {}}, {"graph": 3}, {"graph": {"min_replicas": 9}}):
        with pytest.raises(InputError, match="gra"):
            serve_config(changes, 2)


def test_a_service_named_twice_is_refused(tmp_path):
    (config := tmp_path / "serve.yaml").write_text("graph: {max_replicas: 4}\ngraph: {threads: 2}")
    with pytest.raises(InputError, match="twice"):
        read_changes(config)
