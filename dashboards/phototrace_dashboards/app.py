"""The frame around the pages."""

import streamlit as st

from phototrace_dashboards.pages import (
    check,
    detection,
    families,
    inspect,
    investigate,
    provenance,
    rules,
    search,
    training,
)
from phototrace_dashboards.text import ASSETS, attempt, show

PAGES = {
    "Investigate": (investigate, "Which image was made from which, and how."),
    "Inspect": (inspect, "What one file says about itself, and where its pixels look changed."),
    "Search": (search, "An image's relatives in a collection."),
    "Families": (families, "The images of a collection that belong together."),
    "Check": (check, "Whether what an image shows makes sense."),
    "Provenance results": (provenance, "How well each method rebuilds known graphs."),
    "Detection results": (detection, "How well the check tells forged images from genuine ones."),
    "Training and tuning": (training, "Runs as they go, and which model is the default."),
    "Rules": (rules, "What the check takes to be normal (NR) and abnormal (AR)."),
}


def draw() -> None:
    st.query_params.pop("token", None)  # The browser has it as a cookie now, so a copied address gives nothing away.
    # No icons: Streamlit would fetch the open page's from Google, for the browser's tab.
    pages = [st.Page(page.draw, title=title, url_path=title.split()[0].lower()) for title, (page, _) in PAGES.items()]
    page = st.navigation(pages, position="top")
    st.set_page_config(f"{page.title} · phototrace", (ASSETS / "icon.svg").read_text(), layout="wide")
    st.logo((ASSETS / "logo.svg").read_text())
    st.html(ASSETS / "style.css")
    show("heading", page.title, PAGES[page.title][1])
    with attempt():
        page.run()
