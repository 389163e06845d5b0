"""Investigate: a case's graph, and the evidence for each link."""

import json

import streamlit as st

from phototrace.provenance.build import METHODS
from phototrace.provenance.contradictions import find_contradictions
from phototrace.reports import graph_scene
from phototrace.reports.decision_words import link_name
from phototrace.reports.graph_words import CAVEAT, conclusion
from phototrace.text import counted
from phototrace_app import cases
from phototrace_app.cases import Case
from phototrace_dashboards import pictures, widgets
from phototrace_dashboards.graph_view import HEIGHT, TALL, graph_view
from phototrace_dashboards.pages import investigate_link
from phototrace_dashboards.text import attempt, empty, news, notice, progress_bar, redraw, show, when

CASES_LISTED = 2000
FITS_BESIDE_LINK = 1300
NEEDS_OWN_WEIGHTS = "alexnet"
LEGEND = {
    "made from": f"2px solid {graph_scene.COLOURS['edit']}",
    "piece from a donor": f"2px solid {graph_scene.COLOURS['donor']}",
    "direction uncertain": f"2px dashed {graph_scene.COLOURS['edit']}",
    "confirmed": f"4px solid {graph_scene.COLOURS['edit']}",
    "exact copy": f"2px solid {graph_scene.COLOURS['copy']}",
}


def draw() -> None:
    new, stored = st.columns(2, gap="large")
    with new:
        _new_case()
    news()
    if not (listed := cases.list_cases(CASES_LISTED)):
        empty("No cases yet. Drop in two or more versions of a photo.", "phototrace graph FOLDER")
        return
    with stored:
        names = {x.id: f"#{x.id} {x.name} · {x.images} images · {x.method} · {when(x.created_at)}" for x in listed}
        case = cases.load_case(widgets.choose_stored("Stored case", names, "case", listed[0].id))
        _case_actions(case)
    _case(case)


def _new_case() -> None:
    if not (files := widgets.uploads("New case: drop in versions of a photo")):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", max_chars=cases.MAX_NAME, placeholder="Optional")
        method = st.selectbox("Method", [one for one in METHODS if one != NEEDS_OWN_WEIGHTS], width=130)
        asked = st.button(f"Build graph of {counted(len(files), 'file')}", type="primary")
    if asked:
        with attempt(), progress_bar() as progress:
            case = cases.analyse(files, method, name, progress)
            st.query_params["case"] = str(case.id)
            widgets.clear_uploads()
            skipped = f" {counted(len(case.graph.skipped), 'file')} could not be used." * bool(case.graph.skipped)
            redraw(f"Stored as case {case.id}, with a copy of each image.{skipped}", tone="warn" if skipped else "good")


def _case_actions(case: Case) -> None:
    with st.container(horizontal=True):
        widgets.download("Download report", f"case-{case.id}.html", lambda: cases.case_report(case.id))
        widgets.download("JSON", f"case-{case.id}.json", lambda: json.dumps(case.to_dict(), indent=1))
        with st.popover("Delete", icon=":material/delete:", key=f"deleting {case.id}"):
            st.write("Delete this case, its decisions and the stored copies of its images? Your own files stay.")
            if st.button("Delete the case", type="primary", key=f"delete {case.id}"):
                cases.delete_case(case.id)
                del st.query_params["case"]
                redraw(f"Deleted case {case.id}.")


def _case(case: Case) -> None:
    graph, picked_as = case.graph, f"link of {case.id}"
    links = {f"{at}. {link_name(graph, link)}": link for at, link in enumerate(graph.links, 1)}
    investigate_link.settle_choice(links, picked_as)
    with st.container(border=True):
        show("conclusion", conclusion(graph), CAVEAT)
    scene = graph_scene.scene_of(graph)
    wide, tall = scene.width > FITS_BESIDE_LINK, scene.height > TALL
    left, right = (st.container(), st.container()) if wide else st.columns([3, 2])
    hint = "Click a link to see its evidence" + (" below." if wide else ".")
    with left, st.card("Graph", caption=hint if links else None):
        arrows = dict(zip(links, scene.arrows, strict=True))
        graph_view(pictures.drawing(graph), f"graph-{case.id}", arrows, picked_as, TALL if tall else HEIGHT)
        if graph.directed:
            show("legend", LEGEND)
    with right, st.card("Link"):
        investigate_link.draw(case, links, picked_as)
    if graph.skipped:
        notice("warn", *(f"Skipped {one.file}: {one.reason}" for one in graph.skipped))
    widgets.tabs("case tables", {"Images": lambda: _images(case), "Links": lambda: _links(case)})


def _images(case: Case) -> None:
    clashes = find_contradictions(case.graph)
    rows = [
        {
            "File": node.file,
            "Format": node.format,
            "Size": f"{node.width} x {node.height}",
            "How it was read": "; ".join(node.notes),
            "Metadata (not evidence)": "; ".join(f"{name}: {value}" for name, value in node.metadata if value),
            "Contradicts the graph": "; ".join(clashes.get(at, ())),
            "SHA-256": node.sha256,
        }
        for at, node in enumerate(case.graph.nodes)
    ]
    widgets.table(f"case-{case.id}-images", rows)


def _links(case: Case) -> None:
    rows = [
        {
            "Source": case.graph.nodes[link.source].file,
            "Target": case.graph.nodes[link.target].file,
            "Kind": link.kind,
            "Confidence": link.confidence,
            "Direction": link.direction_confidence,
            "Confirmed": link.confirmed,
            "Edits": "; ".join(map(str, link.edits)),
        }
        for link in case.graph.links
    ]
    widgets.table(f"case-{case.id}-links", rows)
