"""Self-contained HTML pages. Everything that a template prints is escaped."""

from functools import cache
from typing import Any

import jinja2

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
    return templates


def percent(probability: float) -> str:
    """Never rounds up to certainty."""
    return "over 99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def render_page(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
