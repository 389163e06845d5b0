"""The files in deploy/, as far as they go without Docker or Kubernetes."""

import shlex
import socket
from pathlib import Path

import httpx
import pytest
import yaml
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeDeploySchema
from typer.main import get_command

from phototrace_app.compute.cluster import cluster
from phototrace_cli.main import app
from phototrace_serving.config import serve_config
from ray_support import family, open_beyond_loopback
from serve_support import ASLEEP, Server, small_case, upload, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
TOKEN = "a-token-of-some-length"


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def test_the_kuberay_examples_hold_a_valid_config_and_command():
    [application] = ServeDeploySchema(**yaml.safe_load(read("rayservice.yaml")["spec"]["serveConfigV2"])).applications
    assert serve_config(application.args, 8).captioner.gpus == 1
    _, group, name, *arguments = shlex.split(read("rayjob.yaml")["spec"]["entrypoint"])
    assert get_command(app).commands[group].commands[name].make_context(name, arguments).params["workers"] == 4


@pytest.fixture
def deployed(db, monkeypatch):
    """The config goes to Serve's controller as `serve deploy` would send it, with fewer replicas and on loopback."""
    monkeypatch.setenv("PHOTOTRACE_DATABASE_URL", f"postgresql://postgres@/postgres?host={db.embedded.join()}")
    monkeypatch.setenv("PHOTOTRACE_TOKEN", TOKEN)
    config = read("serve.yaml")
    for name, service in config["applications"][0]["args"].items():
        service |= ASLEEP.get(name, {})
    with socket.create_server(("127.0.0.1", 0)) as free:
        config["http_options"] = {"host": "127.0.0.1", "port": free.getsockname()[1]}
    with cluster(cpus=3):
        serve.start(http_options=config["http_options"])
        _get_global_client().deploy_apps(ServeDeploySchema(**config))
        wait_for(lambda: serve.status().applications["phototrace"].status not in ("NOT_STARTED", "DEPLOYING"))
        assert serve.status().applications["phototrace"].status == "RUNNING", serve.status()
        yield Server(None, "http://{host}:{port}".format(**config["http_options"]), None)
        serve.shutdown()


def test_the_serve_config_deploys_the_same_api_behind_a_token(deployed):
    assert httpx.get(f"{deployed.url}/v1/cases", trust_env=False).status_code == 401
    deployed.http.headers["Authorization"] = f"Bearer {TOKEN}"
    assert deployed.http.get("/readyz").json()["replicas"]["graph"] == 1
    direct, job = (
        deployed.http.post("/v1/graph", params={"method": "sift", "job": job}, files=upload(small_case()))
        for job in (False, True)
    )
    assert len(direct.json()["links"]) == 2 and deployed.result(job)["links"] == direct.json()["links"]
    assert open_beyond_loopback(family(None)) == []
