"""Keeps other web pages from driving the dashboard, and the dashboard's own pages from reaching anywhere else.

It must stand in front of Streamlit, which trusts every port of this machine and answers a foreign Origin by asking
an outside service for the machine's public address.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from phototrace_app.listening import from_another_site, names_loopback

REFUSAL = "The dashboard answers only its own pages, at localhost or 127.0.0.1."
CONTENT_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)
RESPONSE_HEADERS = {"content-security-policy": CONTENT_POLICY, "cross-origin-opener-policy": "same-origin"}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        answer = self.app
        if scope["type"] != "lifespan" and not _is_welcome(scope):
            answer = PlainTextResponse(REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send_with_policy)


def _is_welcome(scope: Scope) -> bool:
    """A link from elsewhere may open the dashboard in a tab: no address changes anything that is stored."""
    headers = Headers(scope=scope)
    follows_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    return names_loopback(headers) and (follows_link or not from_another_site(headers))
