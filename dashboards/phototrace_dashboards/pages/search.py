"""Search: one image's relatives in a collection, and filling a collection."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from phototrace.errors import InputError
from phototrace.images import ImageFile
from phototrace.investigation.results import Investigation
from phototrace.progress import Progress
from phototrace.reports.investigation_page import investigation_page
from phototrace.reports.investigation_words import conclusion
from phototrace.retrieval.results import IndexReport, SearchResult
from phototrace.text import counted
from phototrace_app.archive.families import case_of
from phototrace_app.archive.indexing import DEFAULT_COLLECTION, MAX_NAME_LENGTH, index
from phototrace_app.archive.search import search
from phototrace_app.investigate import investigate
from phototrace_dashboards import background, widgets
from phototrace_dashboards.pages import archive
from phototrace_dashboards.text import news, notice, redraw, show

PAGE = "search"
SKIPPED_SHOWN = 20
RELATIONS = {
    "copy": "the same file",
    "version": "a version",
    "part": "shares a piece",
    "distant": "shares a piece with a relative",
}


def draw() -> None:
    background.follow(PAGE)
    news()
    widgets.tabs("search or fill", {"Find relatives": _find, "Fill a collection": _fill})


def _find() -> None:
    left, right = st.columns(2, gap="large")
    with right:
        collection = archive.choose_collection()
    if collection is None:
        return
    if upload := left.file_uploader("Drop in one image", key=widgets.upload_key(PAGE)):
        query, name = ImageFile(upload.name, upload.getvalue()), collection.name
        row = right.container(horizontal=True, vertical_alignment="center")
        searched, whole = row.button("Find its relatives", type="primary"), row.button("Run the whole investigation")
        check = row.toggle("With the common-sense check", True)
        if searched:
            _start(query, lambda progress: next(search(query, name, progress=progress)))
        if whole:
            _start(query, lambda progress: investigate(query, name, check=check, progress=progress))
    if found := st.session_state.get("found"):
        query, outcome = found
        if isinstance(outcome, Investigation):
            _investigation(outcome)
        _matches(query, outcome.search if isinstance(outcome, Investigation) else outcome)


def _start(query: ImageFile, work: Callable[[Progress], Any]) -> None:
    st.session_state.pop("found", None)
    background.start(PAGE, work, lambda outcome: st.session_state.update(found=(query, outcome)))


def _investigation(found: Investigation) -> None:
    with st.card("Investigation"):
        show("conclusion", conclusion(found), "")
        with st.container(horizontal=True):
            widgets.download("Download report", "investigation.html", lambda: investigation_page(found))
            if found.case_id and st.button("Open its case", icon=":material/account_tree:"):
                archive.open_case(found.case_id)


def _matches(query: ImageFile, result: SearchResult) -> None:
    if result.skipped:
        raise InputError(f"{result.file}: {result.skipped}")
    if not result.matches:
        notice("info", f"Nothing related to {result.file} was found, which does not make it authentic.")
        return
    searched = f"Among {counted(result.images_searched, 'image')}, best first." + " There may be more." * result.more
    with st.card("Relatives", caption=searched), st.form(f"relatives {result.sha256}", border=False):
        asked = st.form_submit_button("Make a case of the ticked ones", type="primary")
        grid, ticked = st.grid(6, min_column_width=170), []
        pictures = archive.thumbnails(result.matches)
        for number, (match, picture) in enumerate(zip(result.matches, pictures, strict=True), 1):
            with grid.container(gap="xxsmall"):
                words = f"{number}. {RELATIONS[match.relation].capitalize()}"
                ticked += [match] * st.checkbox(words, key=f"tick {result.sha256} {match.sha256} {match.file}")
                show("holding", match, picture)
    if asked and not ticked:
        redraw("Tick at least one relative.", tone="warn")
    if asked:
        background.start(
            PAGE,
            lambda progress: case_of(ticked, f"Relatives of {query.name}", [query], progress).id,
            archive.open_case,
        )


def _fill() -> None:
    left, right = st.columns(2, gap="large")
    with left:
        files = widgets.uploads("Drop in images. The collection keeps a copy of each")
    with right:
        folder = st.text_input("Or a folder on this computer", placeholder="Its files stay where they are").strip()
        name = st.text_input("Collection's name", DEFAULT_COLLECTION, MAX_NAME_LENGTH)
        asked = st.button("Add to the collection", type="primary")
    if asked and not (files or folder):
        redraw("Drop in images, or name a folder.", tone="warn")
    if asked:
        sources: list[ImageFile | Path] = [*files, *([Path(folder).expanduser()] if folder else [])]
        widgets.clear_uploads()
        background.start(PAGE, lambda progress: index(sources, name, workers=0, progress=progress), _filled)


def _filled(report: IndexReport) -> None:
    skipped = [f"Skipped {one.file}: {one.reason}" for one in report.skipped[:SKIPPED_SHOWN]]
    redraw(report.summary, *skipped, tone="warn" if skipped or report.missing else "good")
