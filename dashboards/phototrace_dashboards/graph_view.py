"""A graph's drawing, which can be zoomed and dragged, and whose links can be picked."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import streamlit as st

from phototrace.reports.graph_scene import Arrow
from phototrace_dashboards.text import ASSETS

HEIGHT, TALL = 640, 860


@cache
def _component() -> Callable[..., Any]:
    html, css, js = ((ASSETS / f"graph_view.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    return st.components.v2.component("phototrace_graph", html=html, css=css, js=js)


def graph_view(
    svg: str, key: str, arrows: Mapping[str, Arrow] | None = None, picked_as: str = "", height: int = HEIGHT
) -> None:
    """`svg` must come from a template that escapes names. A click puts an arrow's name in the state `picked_as`."""

    def pick() -> None:
        st.session_state[picked_as] = st.session_state[key].pick

    lines = [{"name": name, "start": arrow.start, "end": arrow.end} for name, arrow in (arrows or {}).items()]
    data = {"svg": svg, "height": height, "lines": lines, "picked": st.session_state[picked_as] if arrows else None}
    _component()(key=key, data=data, on_pick_change=pick)
