"""Long work in a thread of the server's, so that it goes on when its page is left or its tab is closed.

Each page has at most one piece of work. Whoever next opens the page sees its progress, or takes its outcome.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from phototrace.errors import InputError
from phototrace.progress import Progress
from phototrace_dashboards.text import attempt

POLL_SECONDS = 0.25


@dataclass
class _Work:
    then: Callable[[Any], None]
    outcome: Future[Any] = field(default_factory=Future)
    stage: tuple[str, int, int] = ("Starting", 0, 0)

    def run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.outcome.set_result(work(lambda *stage: setattr(self, "stage", stage)))
        except Exception as error:
            self.outcome.set_exception(error)


_of_page: dict[str, _Work] = {}


def start[T](page: str, work: Callable[[Progress], T], then: Callable[[T], None]) -> None:
    """`work` must not call Streamlit. `then` may: it runs in the page, once the work is done."""
    with attempt():
        if _of_page.setdefault(page, new := _Work(then)) is not new:
            raise InputError("this page's earlier work is still going on; wait for it to end")
        threading.Thread(target=new.run, args=(work,), daemon=True).start()
        st.rerun()


def follow(page: str) -> None:
    """Takes a place even with nothing to show, so that what follows keeps its own."""
    with st.container(), attempt():
        if (work := _of_page.get(page)) and not work.outcome.done():
            _progress(work)
        elif work and _of_page.pop(page, None):
            work.then(work.outcome.result())


@st.fragment(run_every=POLL_SECONDS)
def _progress(work: _Work) -> None:
    if work.outcome.done():
        st.rerun()
    stage, done, total = work.stage
    words = f"{stage}: {done} of {total}" if total else stage
    st.progress(min(1.0, done / total) if total else 0.0, f"{words}. This goes on if you leave the page.")
