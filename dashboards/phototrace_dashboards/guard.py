"""Keeps other users and other web pages from driving the dashboard, and its own pages from reaching anywhere else.

It must stand in front of Streamlit, which trusts every port of this machine and answers a foreign Origin by asking
an outside service for the machine's public address.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from phototrace_app.listening import from_another_site, names_loopback

FOREIGN = "The dashboard answers only its own pages, at localhost or 127.0.0.1."
NO_TOKEN = "Open the address that `phototrace dashboard` printed, with its token."
HEALTH = "/_stcore/health"
CONTENT_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)
RESPONSE_HEADERS = {
    "content-security-policy": CONTENT_POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
}


class DashboardGuard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token
        self.cookie = f"phototrace-{port}"  # A browser shares its cookies among all the ports of a host.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        in_address = self._is_token(request.query_params.get("token"))

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(RESPONSE_HEADERS)
                if in_address:
                    headers.append("set-cookie", f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Lax")
            await send(message)

        if not _is_welcome(scope):
            answer = _refusal(scope, FOREIGN)
        elif in_address or self._is_token(request.cookies.get(self.cookie)) or scope["path"] == HEALTH:
            answer = self.app
        else:
            answer = _refusal(scope, NO_TOKEN)
        return await answer(scope, receive, send_with_policy)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), self.token.encode())


def _refusal(scope: Scope, reason: str) -> ASGIApp:
    return PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()


def _is_welcome(scope: Scope) -> bool:
    """A link from elsewhere may open the dashboard in a tab: no address changes anything that is stored."""
    headers = Headers(scope=scope)
    follows_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    return names_loopback(headers) and (follows_link or not from_another_site(headers))
