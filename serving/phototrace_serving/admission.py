"""Which requests are let in. A body counts by the bytes that have come, and must keep coming."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phototrace.errors import UnavailableError
from phototrace_serving import limits

SERVICE = "x-service"
"""The key of a route's `openapi_extra` that names the service which answers it."""


class Intake:
    """The bytes of all the requests that are being read or answered."""

    def __init__(self) -> None:
        self.bytes = 0

    @property
    def nearly_full(self) -> bool:
        return self.bytes > limits.READY_SHARE * limits.MAX_BYTES_IN_FLIGHT


class BodyMeter:
    """Its refusals are HTTPExceptions, since FastAPI answers any other error in reading a body with 400."""

    def __init__(self, app: ASGIApp, intake: Intake) -> None:
        self.app, self.intake = app, intake

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        now = asyncio.get_running_loop().time
        last_deadline = now() + limits.BODY_SECONDS
        deadline: float | None = now() + limits.STALL_SECONDS
        size = 0

        async def metered() -> Message:
            nonlocal size, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the request's body came too slowly", {"Connection": "close"}) from None
            more = len(message.get("body", b""))
            if self.intake.bytes + more > limits.MAX_BYTES_IN_FLIGHT:
                raise HTTPException(503, "the service is busy with other uploads")
            if not message.get("more_body"):
                deadline = None
            elif (size + more) // limits.STALL_BYTES > size // limits.STALL_BYTES:
                deadline = min(last_deadline, now() + limits.STALL_SECONDS)
            size += more
            self.intake.bytes += more
            return message

        try:
            return await self.app(scope, metered, send)
        finally:
            self.intake.bytes -= size


class AdmittedRoute(APIRoute):
    """Refuses an overload before the body is read, but takes a place only after: a slow sender keeps nobody out."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle, service = super().get_route_handler(), (self.openapi_extra or {})[SERVICE]

        async def admit(request: Request) -> Response:
            services, place = request.app.state.services, ExitStack()
            services.require_room(service)

            async def receive() -> Message:
                message = await request.receive()
                if message["type"] == "http.request" and not message.get("more_body"):
                    try:
                        place.enter_context(services.admit(service))
                    except UnavailableError as error:
                        raise HTTPException(503, str(error)) from error
                return message

            with place:
                return await handle(Request(request.scope, receive))

        return admit
