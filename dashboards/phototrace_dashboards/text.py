"""Showing words. Streamlit reads Markdown in labels, captions and alerts, so nothing stored or typed goes there.

It goes through the templates in `assets/parts.html`, which escape it, or into tables, lists of options and charts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import jinja2
import streamlit as st

from phototrace.errors import PhototraceError, UnavailableError
from phototrace.progress import Progress
from phototrace.reports.page import percent

ASSETS = Path(__file__).with_name("assets")
Tone = Literal["info", "good", "warn", "bad"]

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, auto_reload=False
)
_templates.filters["percent"] = percent


def show(part: str, *values: Any) -> None:
    st.html(str(getattr(_templates.get_template("parts.html").module, part)(*values)))


def notice(tone: Tone, *lines: str) -> None:
    show("notice", tone, lines)


def empty(headline: str, *commands: str) -> None:
    """What a page shows in place of data: the commands that would make some."""
    show("empty", headline, commands)


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else ""


@contextmanager
def attempt() -> Iterator[None]:
    """An error that the user can act on ends the block with one line, and the page goes on."""
    try:
        yield
    except UnavailableError as error:
        notice("bad", f"Error: {error}", "Reload the page to try again. phototrace doctor says what works.")
    except (PhototraceError, OSError) as error:
        notice("bad", f"Error: {error}")


def redraw(*lines: str, tone: Tone = "good", place: str = "page") -> None:
    """Draws the page afresh after a change, with these lines where it calls `news` for that place."""
    st.session_state[f"news of {place}"] = (tone, *lines)
    st.rerun()


def news(place: str = "page") -> None:
    """Takes a place even with nothing to say, so that what follows keeps its own and is not built again."""
    with st.empty():
        if told := st.session_state.pop(f"news of {place}", None):
            notice(*told)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    place = st.empty()

    def report(stage: str, done: int, total: int) -> None:
        place.progress(min(1.0, done / total) if total else 0.0, f"{stage}: {done} of {total}" if total else stage)

    try:
        yield report
    finally:
        place.empty()
