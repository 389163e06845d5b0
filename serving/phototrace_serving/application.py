"""The Ray Serve application: the five services, and for a cluster the ingress as a deployment too."""

import os
import warnings
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve import Application, Deployment
from ray.serve.config import AutoscalingConfig, RequestRouterConfig
from ray.serve.handle import DeploymentHandle

from phototrace.errors import InputError
from phototrace_app import settings
from phototrace_serving.api import create_api
from phototrace_serving.config import ServeConfig, ServiceConfig, serve_config
from phototrace_serving.deployments import CAPTION_BATCH, EMBEDDING_BATCH, Captioning, Embedding, Workflows
from phototrace_serving.guards import read_token
from phototrace_serving.replica import Store, prepare_replica, thread_environment
from phototrace_serving.services import Services

CLUSTER_DEFAULT_CORES = 8


def bind_captioner(config: ServeConfig, store: Store) -> Application:
    return _deployment(Captioning, "captioner", config.captioner, 2 * CAPTION_BATCH).bind(store, config.captioner.model)


def bind_services(
    config: ServeConfig, store: Store, captioner: Application | DeploymentHandle
) -> dict[str, Application]:
    def workflows(name: str, module: str, at_once: int, ongoing: int) -> Application:
        deployment = _deployment(Workflows, name, config.services()[name], ongoing)
        return deployment.bind(store, module, at_once, captioner, config.captioner.model)

    return {
        "embedding": _deployment(Embedding, "embedding", config.embedding, 2 * EMBEDDING_BATCH).bind(store),
        "graph": workflows("graph", "phototrace_app.cases", at_once=1, ongoing=2),
        "search": workflows("search", "phototrace_app.archive.search", at_once=1, ongoing=3),
        # Its requests mostly wait for the captioner, whose batches they must fill.
        "detection": workflows("detection", "phototrace_app.checking.checks", 2 * CAPTION_BATCH, 4 * CAPTION_BATCH),
    }


def _deployment(kind: type, name: str, config: ServiceConfig, ongoing: int) -> Deployment:
    """`ongoing` is a little more than a replica works on at once, so that its next request is already there."""
    with warnings.catch_warnings(action="ignore"):  # The replacement that Ray names for the interval is not read yet.
        scaling = AutoscalingConfig(
            min_replicas=config.min_replicas,
            max_replicas=config.max_replicas,
            target_ongoing_requests=config.target_requests,
            upscale_delay_s=config.upscale_seconds,
            downscale_delay_s=config.downscale_seconds,
            metrics_interval_s=1,
            look_back_period_s=4,
        )
        environment = {"env_vars": thread_environment(config.threads)}
        return serve.deployment(
            kind,
            name=name,
            autoscaling_config=scaling,
            max_ongoing_requests=ongoing,
            ray_actor_options={"num_cpus": config.cpus, "num_gpus": config.gpus, "runtime_env": environment},
            request_router_config=RequestRouterConfig(max_backoff_s=0.2),
            logging_config={"enable_access_log": False},
            health_check_period_s=2,
            graceful_shutdown_wait_loop_s=0.5,
            graceful_shutdown_timeout_s=3600,  # A replica that is no longer needed first finishes its job.
            max_constructor_retry_count=3,
        )


@serve.ingress()
class Ingress:
    def __init__(self, config: ServeConfig, store: Store, **handles: DeploymentHandle) -> None:
        prepare_replica(store)
        self._api = create_api(Services(handles, config), read_token(needed_for="serving on a cluster"))

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api


def build(args: dict[str, Any]) -> Application:
    """For `serve deploy` and KubeRay. `args` holds what the file of `phototrace serve --config` would."""
    config = serve_config(args, CLUSTER_DEFAULT_CORES)
    if (url := settings.database_url()) is None:
        raise InputError("serving on a cluster needs a Postgres that its nodes share: set PHOTOTRACE_DATABASE_URL")
    store = {"PHOTOTRACE_DATABASE_URL": url}
    if settings.keep_for():
        store[settings.KEEP_DAYS] = os.environ[settings.KEEP_DAYS]
    room = 2 * sum(service.max_requests for service in config.services().values())
    options = {"num_cpus": 0.1, "runtime_env": {"env_vars": thread_environment(1)}}
    ingress = serve.deployment(
        Ingress, name="ingress", max_ongoing_requests=room, ray_actor_options=options, max_constructor_retry_count=3
    )
    captioner = bind_captioner(config, store)
    return ingress.bind(config, store, captioner=captioner, **bind_services(config, store, captioner))
