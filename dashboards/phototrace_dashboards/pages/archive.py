"""What the Search and Families pages share."""

from collections.abc import Sequence
from functools import lru_cache

import streamlit as st

from phototrace.parallel import map_threads
from phototrace.retrieval.results import Collection, Holding
from phototrace.text import counted
from phototrace_app.archive.holdings import thumbnail
from phototrace_app.archive.indexing import list_collections
from phototrace_dashboards import widgets
from phototrace_dashboards.pages import investigate
from phototrace_dashboards.text import empty

_thumbnail = lru_cache(maxsize=2000)(thumbnail)


def choose_collection() -> Collection | None:
    if not (listed := {one.name: one for one in list_collections()}):
        empty("No collections yet. Fill one on the Search page.", "phototrace index FOLDER")
        return None
    return widgets.choose(
        "Collection", listed, lambda one: f"{one.name} · {counted(one.images, 'image')}", "collection"
    )


def thumbnails(held: Sequence[Holding]) -> list[str]:
    return map_threads(_thumbnail, held)


def open_case(case_id: int) -> None:
    st.switch_page(st.Page(investigate.draw, url_path="investigate"), query_params={"case": str(case_id)})
