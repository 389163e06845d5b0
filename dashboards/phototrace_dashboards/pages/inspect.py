"""One image alone. Nothing is stored: the results last as long as the files stay in the box."""

import json

import streamlit as st

from phototrace.images import ImageFile, Skipped
from phototrace.investigation.inspection import Inspection, inspect_files
from phototrace.reports.inspection_page import inspection_fragment, inspection_page
from phototrace_dashboards import widgets
from phototrace_dashboards.text import notice, progress_bar, show


def draw() -> None:
    left, right = st.columns([2, 1], gap="large")
    with left:
        files = widgets.uploads("Drop in images")
    trust = right.file_uploader("Trust list for Content Credentials (PEM), if you have one")
    results = _results(files, trust.getvalue().decode(errors="replace") if trust else None)
    if skipped := [f"Skipped {one.file}: {one.reason}" for one in results if isinstance(one, Skipped)]:
        notice("warn", *skipped)
    inspections = {at: one for at, one in enumerate(results) if isinstance(one, Inspection)}
    if not inspections:
        show("soft", "Nothing is stored, and no address that a file names is fetched.")
        return
    labels = {id(one): f"{at + 1}. {one.file}{' · flagged' * one.flagged}" for at, one in inspections.items()}
    shown = widgets.choose("Image", inspections, lambda one: labels[id(one)], "inspected")
    with st.container(border=True):
        st.html(inspection_fragment(shown))
    with st.container(horizontal=True):
        widgets.download("Download report", "inspection.html", lambda: inspection_page(results))
        widgets.download("Download JSON", "inspection.json", lambda: json.dumps(shown.to_dict(), indent=1))


def _results(files: list[ImageFile], trust_list: str | None) -> list[Inspection | Skipped]:
    """The page is drawn again at every click, so each file is inspected once."""
    known = st.session_state.get("inspections", {})
    keys = [(file.name, file.sha256(), trust_list) for file in files]
    new = {key: file for key, file in zip(keys, files, strict=True) if key not in known}
    with progress_bar() as progress:
        known |= zip(new, inspect_files(list(new.values()), trust_list, progress), strict=True)
    st.session_state["inspections"] = {key: known[key] for key in keys}
    return [known[key] for key in keys]
