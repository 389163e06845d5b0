"""The Investigate page's record: what the analyst knows of each image, and has decided."""

from typing import Any

import streamlit as st

from phototrace.images import ImageFile
from phototrace.provenance.decisions import MAX_NOTE
from phototrace.provenance.record import timeline
from phototrace.provenance.sightings import Sighting, read_sightings
from phototrace.reports.decision_words import changes, decision_rows, disagreement
from phototrace.text import counted
from phototrace_app import casework
from phototrace_app.cases import Case
from phototrace_dashboards import widgets
from phototrace_dashboards.text import attempt, news, redraw, show

BY_HAND: dict[str, dict[str, str]] = {
    "was edited into": {"verdict": "draw", "kind": "edit"},
    "gave a piece to": {"verdict": "draw", "kind": "donor"},
    "is earlier than": {"verdict": "order"},
}
SCROLLS_FROM = 6


def decide(case: Case, source: int, target: int, place: str = "link", **ruling: Any) -> None:
    with attempt():
        decided = casework.decide(case.id, source, target, **ruling)
        st.session_state["decided on"] = decided.decisions[-1].target
        redraw("Kept, and the graph was solved again.", *changes(case.graph, decided.graph), place=place)


def draw_timeline(case: Case) -> None:
    entries = timeline(case.graph)
    with st.container(height=320 if len(entries) >= SCROLLS_FROM else "content", border=False, gap="xsmall"):
        for entry in entries:
            show("sighting", entry.sighting, disagreement(case.graph, entry))
            if (source := entry.seen_before_source) is not None and case.graph.evidence:
                key = f"bind {case.id} {entry.node} {source}"
                if st.button("Make this order binding", key, icon=":material/lock:", type="tertiary"):
                    note = f"First seen {entry.sighting.first_seen}"
                    decide(case, entry.node, source, verdict="order", note=note)


def draw_decisions(case: Case) -> None:
    show("decisions", decision_rows(case.graph))
    if st.button("Undo the last", f"undo {case.id} {len(case.decisions)}", icon=":material/undo:", type="tertiary"):
        undone = casework.undo_decision(case.id)
        st.session_state["decided on"] = case.decisions[-1].target
        redraw("The decision was taken back.", *changes(case.graph, undone.graph), place="link")


def edit_sightings(case: Case) -> None:
    typed, table = st.columns([3, 2], gap="large")
    with typed:
        file = st.selectbox("Image", [node.file for node in case.graph.nodes], key=f"sighted in {case.id}")
        known = next((one for one in case.graph.sightings if one.file == file), Sighting(file=file))
        with st.form(f"sighting {case.id} {known}", border=False):
            with st.container(horizontal=True):
                first_seen = st.text_input("First seen", known.first_seen, placeholder="2024-03-01 14:30", width=220)
                address = st.text_input("Address", known.address, MAX_NOTE, placeholder="Where. It is never fetched")
            note = st.text_input("Note on the image", known.note, MAX_NOTE)
            if st.form_submit_button("Save the sighting", type="primary"):
                with attempt():
                    _keep(case, [Sighting(file=file, first_seen=first_seen, address=address, note=note)])
    with table:
        words = "Or read a CSV file with the columns file, first seen, address and note"
        if upload := st.file_uploader(words, key=widgets.upload_key(words)):
            with attempt():
                _keep(case, read_sightings(ImageFile(upload.name, upload.getvalue())))
    news("sightings")


def _keep(case: Case, sightings: list[Sighting]) -> None:
    casework.set_sightings(case.id, sightings)
    widgets.clear_uploads()
    redraw(f"Kept {counted(len(sightings), 'sighting')}. The timeline is beside the graph.", place="sightings")


def link_by_hand(case: Case) -> None:
    names = [node.file for node in case.graph.nodes]
    with st.form(f"by hand {case.id} {len(case.decisions)}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            source = st.selectbox("The earlier image", names)
            claim = st.selectbox("What you know", list(BY_HAND), width=200)
            target = st.selectbox("The later image", names, len(names) - 1)
        note = st.text_input("How you know", max_chars=MAX_NOTE, placeholder="Optional. It goes into the report")
        asked = st.form_submit_button("Keep this decision", type="primary")
    if asked:
        decide(case, names.index(source), names.index(target), "by hand", note=note, **BY_HAND[claim])
    news("by hand")
