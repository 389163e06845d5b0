"""A log line and Prometheus metrics for every request."""

import logging
import re
import time
import uuid
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phototrace_serving.problems import problem

REQUEST_ID = "x-request-id"
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
PROBES = ("/healthz", "/readyz", "/metrics")

log = logging.getLogger("phototrace.serve")


def log_to_standard_error() -> None:
    if not log.handlers:
        log.addHandler(handler := logging.StreamHandler())
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.setLevel(logging.INFO)
        log.propagate = False


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "phototrace", "registry": self.registry}
        self.requests = Counter("requests", "Requests answered.", ["route", "status"], **own)
        self.seconds = Histogram("request_seconds", "Time to answer.", ["route"], buckets=SECONDS, **own)
        self.in_flight = Gauge("requests_in_flight", "Requests let in and not yet answered.", ["service"], **own)
        self.replicas = Gauge("replicas", "Running replicas.", ["service"], **own)
        self.jobs = Gauge("jobs_unfinished", "Jobs that are queued or running.", **own)


class Monitor:
    """Gives each request an id, which is in its answer, its log lines and its job."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id = scope.setdefault("state", {})["request_id"] = _request_id(scope)
        start, status = time.perf_counter(), 0

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({REQUEST_ID: request_id, "x-content-type-options": "nosniff"})
            await send(message)

        try:
            await self.app(scope, receive, answer)
        except Exception:
            log.exception("request=%s failed", request_id)
            if not status:
                await problem(500, f"internal error; the log has it as request {request_id}")(scope, receive, answer)
        return self._record(scope, request_id, status, time.perf_counter() - start)

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        self.metrics.requests.labels(route, status).inc()
        self.metrics.seconds.labels(route).observe(seconds)
        if route not in PROBES or status != 200:
            log.info("request=%s %s %r %d %.0f ms", request_id, scope["method"], scope["path"], status, seconds * 1000)


def _request_id(scope: Scope) -> str:
    given = Headers(scope=scope).get(REQUEST_ID, "")
    return given if re.fullmatch(r"[\w.:-]{1,100}", given, re.ASCII) else uuid.uuid4().hex
