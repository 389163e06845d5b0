"""For probes and Prometheus."""

import math

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from phototrace import __version__
from phototrace.errors import UnavailableError
from phototrace_app.database import transaction
from phototrace_db.jobs import count_unfinished
from phototrace_serving.monitoring import Metrics
from phototrace_serving.services import Services

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str = "ok"
    version: str = __version__


class Readiness(Health):
    replicas: dict[str, int]
    unfinished_jobs: int


@router.get("/healthz")
async def health() -> Health:
    """The ingress is alive."""
    return Health()


@router.get("/readyz")
def readiness(request: Request) -> Readiness:
    """The database answers, each service that should have a replica has one, and there is room for uploads."""
    if request.app.state.intake.nearly_full:
        raise UnavailableError("the service is busy with uploads")
    services: Services = request.app.state.services
    replicas = services.running_replicas()
    if absent := [name for name, count in replicas.items() if not count and services.config[name].min_replicas]:
        raise UnavailableError(f"no replica is running for {', '.join(absent)}")
    return Readiness(replicas=replicas, unfinished_jobs=_unfinished_jobs())


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus_metrics(request: Request) -> PlainTextResponse:
    """In Prometheus's text format. Requests are counted by each ingress; replicas and jobs are the cluster's."""
    services: Services = request.app.state.services
    metrics: Metrics = request.app.state.metrics
    for name, count in services.running_replicas().items():
        metrics.replicas.labels(name).set(count)
        metrics.in_flight.labels(name).set(services.admitted[name])
    try:
        metrics.jobs.set(_unfinished_jobs())
    except UnavailableError:
        metrics.jobs.set(math.nan)
    return PlainTextResponse(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _unfinished_jobs() -> int:
    with transaction() as session:
        return count_unfinished(session)
