"""The FastAPI application in front of the services."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pkgutil import iter_modules

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from phototrace import __version__
from phototrace_serving import limits, routes
from phototrace_serving.admission import BodyMeter, Intake
from phototrace_serving.guards import DOCS_FILES, ServiceGuard
from phototrace_serving.job_queue import JobQueue
from phototrace_serving.monitoring import Metrics, Monitor, log_to_standard_error
from phototrace_serving.problems import DOCUMENTED, answer_errors
from phototrace_serving.routes import health
from phototrace_serving.services import Services

DESCRIPTION = f"""Where an image came from, and whether its content makes sense.

Send images as multipart uploads in the field `files`: at most {limits.MAX_FILES} files and
{limits.MAX_BODY_BYTES // 2**20} MiB a request. More than {limits.DIRECT_FILES} files or
{limits.DIRECT_PIXELS // 10**6} megapixels become a job: the answer is 202, and `Location` gives the job's address."""


def create_api(services: Services, token: str | None) -> FastAPI:
    log_to_standard_error()
    api = FastAPIOffline(
        title="phototrace",
        version=__version__,
        description=DESCRIPTION,
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"validatorUrl": None},  # Otherwise the page sends its address to swagger.io.
        lifespan=_sending_jobs,
        form_limits={"max_files": limits.MAX_FILES},
    )
    api.state.services, api.state.jobs, api.state.metrics = services, JobQueue(services), Metrics()
    documented_token = [Depends(HTTPBearer(auto_error=False))] if token else []
    for module in iter_modules(routes.__path__):
        router = getattr(import_module(f"{routes.__name__}.{module.name}"), "router", None)
        if router is not None and router is not health.router:
            api.include_router(router, responses=DOCUMENTED, dependencies=documented_token)
    api.include_router(health.router, responses={status: DOCUMENTED[status] for status in (401, 403, 503)})
    answer_errors(api)
    api.state.intake = Intake()
    api.add_middleware(BodyMeter, intake=api.state.intake)
    api.add_middleware(ServiceGuard, token=token)
    api.add_middleware(Monitor, metrics=api.state.metrics)
    return api


@asynccontextmanager
async def _sending_jobs(api: FastAPI) -> AsyncIterator[None]:
    sending = asyncio.create_task(api.state.jobs.keep_sending())
    yield
    sending.cancel()
    with suppress(asyncio.CancelledError):
        await sending
