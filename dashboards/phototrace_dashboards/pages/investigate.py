"""Investigate: a case's graph, and the evidence for each link."""

import json

import streamlit as st

from phototrace.errors import NotFoundError
from phototrace.provenance.build import METHODS
from phototrace.provenance.contradictions import find_contradictions
from phototrace.reports import graph_scene
from phototrace.reports.decision_words import changes, link_name
from phototrace.reports.graph_words import CAVEAT, conclusion
from phototrace.reports.link_table import link_rows
from phototrace.text import counted
from phototrace_app import cases, casework
from phototrace_app.cases import Case
from phototrace_dashboards import background, pictures, widgets
from phototrace_dashboards.graph_view import HEIGHT, TALL, graph_view
from phototrace_dashboards.pages import investigate_link, investigate_record
from phototrace_dashboards.text import attempt, empty, news, notice, redraw, show, when

CASES_LISTED = 2000
FITS_BESIDE_LINK = 1300
PAGE = "investigate"
NEED_OWN_WEIGHTS = ("alexnet",)
LEGEND = {
    "made from": f"2px solid {graph_scene.COLOURS['edit']}",
    "piece from a donor": f"2px solid {graph_scene.COLOURS['donor']}",
    "direction uncertain": f"2px dashed {graph_scene.COLOURS['edit']}",
    "set by an analyst": f"4px solid {graph_scene.COLOURS['edit']}",
    "exact copy": f"2px solid {graph_scene.COLOURS['copy']}",
}


def draw() -> None:
    new, stored = st.columns(2, gap="large")
    background.follow(PAGE)
    news()
    case = None
    try:
        if cases.list_cases(1):
            with stored:
                case = _stored_case()
        else:
            empty("No cases yet. Drop in two or more versions of a photo.", "phototrace graph FOLDER")
    except NotFoundError as error:
        notice("bad", f"Error: {error}")
    with new:
        _uploads(case)
    if case:
        _case(case)


def _stored_case() -> Case | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.container()
        wanted = st.text_input("Find by name", width=180, on_change=_forget_choice)
    if not (listed := cases.list_cases(CASES_LISTED, wanted)):
        place.selectbox("Stored case", [], placeholder="No case matches", disabled=True)
        return None
    names = {x.id: f"#{x.id} {x.name} · {x.images} images · {x.method} · {when(x.created_at)}" for x in listed}
    with place:
        case = cases.load_case(widgets.choose_stored("Stored case", names, "case", listed[0].id))
    _case_actions(case)
    return case


def _forget_choice() -> None:
    st.query_params.pop("case", None)


def _uploads(case: Case | None) -> None:
    if not (files := widgets.uploads("Drop in versions of a photo" + ", for this case or a new one" * bool(case))):
        return
    some = counted(len(files), "file")
    if case and st.button(f"Add {some} to case {case.id}", type="primary"):
        background.start(PAGE, lambda progress: casework.add_images(case.id, files, progress), _open)
    if case and len(files) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("A new case's name", max_chars=cases.MAX_NAME, placeholder="Optional")
        method = st.selectbox("Method", [one for one in METHODS if one not in NEED_OWN_WEIGHTS], width=130)
        asked = st.button(f"Build graph of {some}", type="secondary" if case else "primary")
    if asked:
        background.start(PAGE, lambda progress: cases.analyse(files, method, name, progress), _open)


def _open(case: Case) -> None:
    st.query_params["case"] = str(case.id)
    widgets.clear_uploads()
    skipped = f" {counted(len(case.graph.skipped), 'file')} could not be used." * bool(case.graph.skipped)
    redraw(f"Stored as case {case.id}, with a copy of each image.{skipped}", tone="warn" if skipped else "good")


def _case_actions(case: Case) -> None:
    with st.container(horizontal=True):
        widgets.download("Download report", f"case-{case.id}.html", lambda: cases.case_report(case.id))
        widgets.download("JSON", f"case-{case.id}.json", lambda: json.dumps(case.to_dict(), indent=1))
        renaming = f"renaming {case.id} {case.name}"
        with st.popover("Rename", icon=":material/edit:", key=renaming), st.form(f"form of {renaming}", border=False):
            name = st.text_input("New name", case.name, cases.MAX_NAME)
            if st.form_submit_button("Save the name", type="primary"):
                with attempt():
                    redraw(f"Case {case.id} is now named {casework.rename_case(case.id, name).name}.")
        question = "Delete this case, its decisions and the stored copies of its images? Your own files stay."
        if widgets.deletion(f"case {case.id}", question):
            cases.delete_case(case.id)
            _forget_choice()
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
    if graph.sightings:
        with right, st.card("Timeline"):
            investigate_record.draw_timeline(case)
    with right, st.card("Link"):
        investigate_link.draw(case, links, picked_as)
    if case.decisions:
        with right if wide else left, st.card("Decisions"):
            investigate_record.draw_decisions(case)
    if graph.skipped:
        notice("warn", *(f"Skipped {one.file}: {one.reason}" for one in graph.skipped))
    sections = {
        "Images": lambda: _images(case),
        "Links": lambda: widgets.table(f"case-{case.id}-links", link_rows(graph)),
        "Sightings": lambda: investigate_record.edit_sightings(case),
        "Link by hand": lambda: investigate_record.link_by_hand(case),
    }
    widgets.tabs("case tables", sections)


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
    names = [node.file for node in case.graph.nodes]
    ticked = widgets.table(f"case-{case.id}-images", rows, f"images of {case.id} {hash(tuple(names))}")
    if st.button("Remove the ticked images", disabled=not ticked, help="With their decisions and sightings."):
        with attempt():
            smaller = casework.remove_images(case.id, [names[at] for at in ticked])
            redraw(f"Removed {counted(len(ticked), 'image')}.", *changes(case.graph, smaller.graph))
