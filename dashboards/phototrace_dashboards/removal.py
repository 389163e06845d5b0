"""Removing an evaluation, which cannot be undone and so is asked twice."""

from collections.abc import Callable

import streamlit as st

from phototrace_dashboards.text import attempt, redraw


def remove_button(evaluation: int, remove: Callable[[int], None]) -> None:
    with st.popover("Remove", icon=":material/delete:", key=f"removing {evaluation}"):
        if st.button(f"Remove evaluation {evaluation} for good", f"remove {evaluation}", type="primary"):
            with attempt():
                remove(evaluation)
                redraw(f"Removed evaluation {evaluation}.")
