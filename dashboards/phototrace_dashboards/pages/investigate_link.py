"""The Investigate page's open link: its edits, its pictures, and the analyst's word on it."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from phototrace.provenance.decisions import MAX_NOTE
from phototrace.provenance.graph import Link, ProvenanceGraph
from phototrace.provenance.links import SURE
from phototrace.reports.graph_words import link_summary
from phototrace.reports.link_views import GAIN, VIEW_SIDE
from phototrace_app.cases import Case
from phototrace_app.evidence import stored_file
from phototrace_dashboards import pictures, widgets
from phototrace_dashboards.pages import investigate_record
from phototrace_dashboards.text import attempt, news, show

LARGE_SIDE = 2048
BUTTONS = {"confirm": "check", "reject": "close", "reverse": "swap_vert"}


def settle_choice(links: Mapping[str, Link], picked_as: str) -> None:
    """After a decision the open link is the one that took its place. A case opens on its first pasted piece."""
    target = st.session_state.pop("decided on", None)
    if links and (target is not None or st.session_state.get(picked_as) not in links):
        ranks = {name: (x.target == target, x.kind == "donor" and target is None) for name, x in links.items()}
        st.session_state[picked_as] = max(ranks, key=ranks.__getitem__)


def draw(case: Case, links: Mapping[str, Link], picked_as: str) -> None:
    link = links[st.selectbox("Link", list(links), key=picked_as, label_visibility="collapsed")] if links else None
    if link is None:
        show("soft", "This graph has no links.")
    else:
        show(
            "link",
            link,
            link_summary(link),
            link.uncertain or link.confidence < SURE,
            case.graph.nodes[link.target].file,
        )
        if case.graph.evidence and link.kind != "copy":
            _decide(case, link)
    news("link")
    if link:
        _evidence(case.graph, link)


def _decide(case: Case, link: Link) -> None:
    """Each button is this link's own, so that a second click cannot land on the link that replaces it."""
    with st.form(f"deciding {case.id} {link.ends} {len(case.decisions)}", border=False, enter_to_submit=False):
        row = st.container(horizontal=True)
        words = "Why (optional). It goes into the report"
        note = st.text_input("Note", max_chars=MAX_NOTE, placeholder=words, label_visibility="collapsed")
        for verdict, icon in BUTTONS.items():
            needless = link.confirmed and verdict == "confirm"
            if row.form_submit_button(verdict.capitalize(), icon=f":material/{icon}:", disabled=needless):
                investigate_record.decide(case, *link.ends, verdict=verdict, note=note)


def _evidence(graph: ProvenanceGraph, link: Link) -> None:
    grid = st.grid(4, min_column_width=200, key="evidence")
    for title, (picture, words) in _views(graph, link, VIEW_SIDE).items():
        with grid.container(gap="xsmall"):
            st.image(picture, width="stretch", alt=title)
            show("caption", title, words)
    with grid.container(gap="xsmall"):
        if st.button("Enlarge", icon=":material/zoom_in:"):
            _enlarged(graph, link)
        for label, node in (("Source file", graph.nodes[link.source]), ("Target file", graph.nodes[link.target])):
            widgets.download(label, node.file.rpartition("/")[2], partial(stored_file, node.sha256), "tertiary")


@st.dialog("Evidence", width="large")
def _enlarged(graph: ProvenanceGraph, link: Link) -> None:
    """The pictures lie in one place, so that switching between them makes a change jump out."""
    with attempt():
        views = _views(graph, link, LARGE_SIDE)
        for tab, (title, (picture, words)) in zip(st.tabs(list(views)), views.items(), strict=True):
            with tab:
                show("caption", title, words)
                st.image(picture, width="stretch", alt=f"{title}, enlarged")


def _views(graph: ProvenanceGraph, link: Link, side: int) -> dict[str, tuple[str, str]]:
    """By title, each picture and what it shows."""
    source, target = graph.nodes[link.source], graph.nodes[link.target]
    captions = {"Source": source.file, "Target": target.file}
    if link.homography:
        donated = link.kind == "donor"
        captions = {
            "Donor" if donated else "Before": f"{source.file}, aligned",
            "After": target.file + ", reduced in size" * (max(target.width, target.height) > side),
            "Difference": f"times {GAIN}, with tone matched" + "; dark where it came from the donor" * donated,
        }
    views = pictures.link_pictures(link, source, target, side)
    return {title: (view, words) for (title, words), view in zip(captions.items(), views, strict=True)}
