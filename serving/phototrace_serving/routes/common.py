"""Parameters and answers that several topics share."""

from typing import Annotated, Any

from fastapi import Path, Query, Response
from pydantic_core import to_json

from phototrace_serving.tasks import TEXT

Id = Annotated[int, Path(ge=1, lt=2**31)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
Words = Annotated[str, Query(max_length=500, pattern=TEXT)]

SANDBOXED = {"Content-Security-Policy": "sandbox allow-scripts"}
"""A report holds users' text. Its page gets an origin of its own, from which this API cannot be called."""
REPORT: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "One self-contained page.", "content": {"text/html": {}}}},
}


def json_answer(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Bytes are JSON already: a replica's answer passes through the ingress unparsed."""
    body = document if isinstance(document, bytes) else to_json(document, inf_nan_mode="null")
    return Response(body, status, headers, "application/json")
