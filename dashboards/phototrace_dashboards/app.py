"""The frame around the pages."""

from importlib import import_module
from importlib.util import find_spec

import streamlit as st

from phototrace_dashboards.text import ASSETS, attempt, show

# A title's first word names the page's module and its address.
PAGES = {
    "Investigate": "Which image was made from which, and how.",
    "Inspect": "What one file says about itself, and where its pixels look changed.",
    "Search": "An image's relatives in a collection.",
    "Families": "The images of a collection that belong together.",
    "Check": "Whether what an image shows makes sense.",
    "Provenance results": "How well each method rebuilds known graphs.",
    "Detection results": "How well the check tells forged images from genuine ones.",
    "Training and tuning": "Runs as they go, and which model is the default.",
    "Rules": "What the check takes to be normal (NR) and abnormal (AR).",
}


def draw() -> None:
    st.query_params.pop("token", None)  # The browser has it as a cookie now, so a copied address gives nothing away.
    # No icons: Streamlit would fetch the open page's from Google, for the browser's tab.
    names = {title: title.split()[0].lower() for title in PAGES}
    pages = [
        st.Page(import_module(f"phototrace_dashboards.pages.{name}").draw, title=title, url_path=name)
        for title, name in names.items()
        if find_spec(f"phototrace_dashboards.pages.{name}")
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(f"{page.title} · phototrace", (ASSETS / "icon.svg").read_text(), layout="wide")
    st.logo((ASSETS / "logo.svg").read_text())
    st.html(ASSETS / "style.css")
    show("heading", page.title, PAGES[page.title])
    with attempt():
        page.run()
