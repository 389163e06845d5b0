"""The frame around the six pages."""

import streamlit as st

from phototrace_dashboards.pages import check, detection, investigate, provenance, rules, training
from phototrace_dashboards.text import ASSETS, attempt

# No icons: Streamlit would fetch the open page's from Google, for the browser's tab.
PAGES = (
    (investigate.draw, "Investigate", "investigate"),
    (check.draw, "Check", "check"),
    (provenance.draw, "Provenance results", "provenance"),
    (detection.draw, "Detection results", "detection"),
    (training.draw, "Training and tuning", "training"),
    (rules.draw, "Rules", "rules"),
)


def draw() -> None:
    page = st.navigation([st.Page(page, title=title, url_path=path) for page, title, path in PAGES], position="top")
    st.set_page_config(f"{page.title} · phototrace", (ASSETS / "icon.svg").read_text(), layout="wide")
    st.logo((ASSETS / "logo.svg").read_text())
    st.html(ASSETS / "style.css")
    st.title(page.title, anchor=False)
    with attempt():
        page.run()
