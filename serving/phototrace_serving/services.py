"""The ingress's side of the deployments: which requests are let in, and calling a replica that may die."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from phototrace.errors import UnavailableError
from phototrace.images import ImageFile
from phototrace_serving import limits
from phototrace_serving.config import ServeConfig
from phototrace_serving.tasks import UploadOptions

ATTEMPTS = 3


class ReplicaLostError(UnavailableError):
    pass


class Services:
    """`cores` is how many the replicas share with this process: those that are idle are lent to a request."""

    def __init__(self, handles: Mapping[str, DeploymentHandle], config: ServeConfig, cores: int = 1) -> None:
        self.config = config.services()
        self.admitted: Counter[str] = Counter()
        self._handles, self._cores = handles, cores
        self._calls = 0

    def require_room(self, service: str) -> None:
        if self.admitted[service] >= self.config[service].max_requests:
            raise UnavailableError(f"the {service} service is busy")

    @contextmanager
    def admit(self, service: str) -> Iterator[None]:
        """Holds a place for one request."""
        self.require_room(service)
        self.admitted[service] += 1
        try:
            yield
        finally:
            self.admitted[service] -= 1

    async def perform(self, service: str, options: UploadOptions, files: Sequence[ImageFile]) -> bytes:
        """The answer as JSON. If the replica dies, another is asked."""
        try:
            async with asyncio.timeout(limits.DIRECT_SECONDS):
                for _ in range(ATTEMPTS - 1):
                    try:
                        return await self.call(service, "perform", options, files)
                    except ReplicaLostError:
                        continue
                return await self.call(service, "perform", options, files)
        except TimeoutError as error:
            raise UnavailableError(f"the {service} service gave no answer in {limits.DIRECT_SECONDS} s") from error

    async def call(self, service: str, method: str, *arguments: object) -> Any:
        """Raises what the replica raised."""
        self._calls += 1
        try:
            return await getattr(self._handles[service], method).remote(*arguments, self._cores // self._calls)
        except (RayError, RayServeException) as error:
            raise _own_error(service, error) from error
        finally:
            self._calls -= 1

    def running_replicas(self) -> dict[str, int]:
        """Blocks while it asks Serve's controller."""
        applications = serve.status().applications
        return {
            service: application.deployments[handle.deployment_name].replica_states.get("RUNNING", 0)
            if (application := applications.get(handle.app_name)) and application.deployments
            else 0
            for service, handle in self._handles.items()
        }


def _own_error(service: str, error: Exception) -> Exception:
    while isinstance(error, RayTaskError):
        error = error.cause
    if isinstance(error, RayError | RayServeException):
        return ReplicaLostError(f"a replica behind the {service} service was lost ({type(error).__name__})")
    return error
