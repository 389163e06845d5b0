"""Self-contained HTML pages. Everything that a template prints is escaped."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Any

import jinja2
from markupsafe import Markup

from phototrace import __version__


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("phototrace.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["version"] = __version__
    templates.filters["percent"] = percent
    script = Markup(templates.loader.get_source(templates, "link_views.js")[0])  # type: ignore[union-attr]
    # A page's policy lets this one script run, and no other.
    templates.globals |= {"script": script, "script_hash": b64encode(sha256(script.encode()).digest()).decode()}
    return templates


def percent(probability: float) -> str:
    """Never rounds up to certainty, nor up to the 90% that counts as sure."""
    return (
        "over 99%" if 0.99 < probability < 1 else f"{min(probability, 0.89) if probability < 0.9 else probability:.0%}"
    )


def render_page(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
