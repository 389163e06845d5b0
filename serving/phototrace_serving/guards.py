"""Who may speak to the service, decided before any of a request's body is read."""

import os
import secrets

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from phototrace.errors import InputError
from phototrace_app.listening import from_another_site, names_loopback
from phototrace_serving import limits
from phototrace_serving.problems import problem, too_large

TOKEN_VARIABLE = "PHOTOTRACE_TOKEN"
MIN_TOKEN_LENGTH = 16
DOCS_FILES = "/docs-files"
OPEN_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json")
"""Probes and browsers send no token, and these say nothing of what is stored."""


def read_token(needed_for: str | None = None) -> str | None:
    """From the environment, since other users can read a command line."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if needed_for and not token:
        raise InputError(f"{needed_for} needs a bearer token: set {TOKEN_VARIABLE} to a long random string")
    if token and (len(token) < MIN_TOKEN_LENGTH or not token.isascii()):
        raise InputError(f"{TOKEN_VARIABLE} must be at least {MIN_TOKEN_LENGTH} ASCII characters")
    return token or None


class ServiceGuard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._answerer(scope) if scope["type"] == "http" else self.app)(scope, receive, send)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        if from_another_site(headers):
            return problem(403, "requests from other web pages are refused")
        if self.token is None and not names_loopback(headers):
            return problem(403, "the Host header must be localhost or 127.0.0.1")
        if self.token is not None and not _is_open(scope) and not _bears(headers, self.token):
            return problem(401, "send the service's token as 'Authorization: Bearer TOKEN'")
        uploading = headers.get("content-type", "").lower().startswith("multipart/")
        most = limits.MAX_BODY_BYTES if uploading else limits.MAX_JSON_BYTES
        return (
            too_large() if int(headers.get("content-length", 0)) > most else RequestBodyLimitMiddleware(self.app, most)
        )


def _is_open(scope: Scope) -> bool:
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    return path in OPEN_PATHS or path.startswith(f"{DOCS_FILES}/")


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
