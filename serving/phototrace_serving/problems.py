"""Every error as a status and one line: `{"detail": "..."}`."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from phototrace.errors import InputError, LimitError, NotFoundError, PhototraceError
from phototrace_serving import limits

STATUSES = ((NotFoundError, 404), (LimitError, 413), (InputError, 422), (PhototraceError, 503))
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(limits.RETRY_AFTER_SECONDS)}}
MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The bearer token is missing or wrong.",
    403: "The request came from another web page, or under a foreign host name.",
    404: "Nothing is stored under that name or id.",
    408: "The body came too slowly.",
    413: "The request is past a limit on bytes, pixels or files.",
    422: "An image or an option cannot be used; the detail names it.",
    503: "The service is busy, or its database or a model is unavailable. See Retry-After.",
}


class Problem(BaseModel):
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning} for status, meaning in MEANINGS.items()
}


def problem(status: int, detail: str) -> Response:
    body = Problem(detail=storable(detail)).model_dump_json()
    return Response(body, status, HEADERS.get(status), "application/json")


def storable(text: str) -> str:
    """Neither Postgres nor UTF-8 has room for a NUL or half of a surrogate pair, so these are spelled out."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def answer_errors(api: FastAPI) -> None:
    @api.exception_handler(PhototraceError)
    async def ours(_request: Request, error: PhototraceError) -> Response:
        return problem(next(status for kind, status in STATUSES if isinstance(error, kind)), str(error))

    @api.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        return problem(422, "; ".join(faults))

    @api.exception_handler(HTTPException)
    async def starlettes(_request: Request, error: HTTPException) -> Response:
        if error.detail.startswith("Too many files"):
            return problem(413, f"a request may hold at most {limits.MAX_FILES} files")
        response = too_large() if error.status_code == 413 else problem(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response


def too_large() -> Response:
    uploads, other = limits.MAX_BODY_BYTES // 2**20, limits.MAX_JSON_BYTES // 2**20
    return problem(413, f"a request may hold at most {uploads} MiB of uploads or {other} MiB of JSON")
