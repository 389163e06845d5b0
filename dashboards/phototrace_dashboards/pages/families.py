"""Families: a collection sorted into the versions of each photo, largest first."""

import streamlit as st

from phototrace.retrieval.results import ArchiveFamily
from phototrace.text import counted
from phototrace_app.archive.families import count_unsorted, family_case, list_families, sort_families
from phototrace_dashboards import background, widgets
from phototrace_dashboards.pages import archive
from phototrace_dashboards.text import news, redraw, show

PAGE = "families"
FAMILIES_A_PAGE = 12
PICTURES_EACH = 6


def draw() -> None:
    background.follow(PAGE)
    news()
    left, right = st.columns(2, gap="large", vertical_alignment="bottom")
    with left:
        collection = archive.choose_collection()
    if collection is None:
        return
    waiting = count_unsorted(name := collection.name)
    if waiting and right.button(f"Sort {counted(waiting, 'new image')}", type="primary"):
        background.start(PAGE, lambda progress: sort_families(name, 0, progress), lambda _: redraw("Sorted."))
    if families := list(enumerate(list_families(name), 1)):
        show("soft", f"Families of two files or more{' so far' * bool(waiting)}: {len(families):,}.")
        grid = st.grid(3, min_column_width=380)
        for number, family in widgets.in_pages(families, FAMILIES_A_PAGE, f"families of {name}"):
            with grid.container(border=True, gap="xsmall"):
                _family(number, family)
    else:
        show(
            "soft",
            "No family has been found yet." if waiting else "No two files were found to be versions of one photo.",
        )


def _family(number: int, family: ArchiveFamily) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show("caption", f"Family {number}", counted(len(family.files), "file"))
        asked = st.button("Graph", f"graph of {family.files[0]}", icon=":material/account_tree:")
    shown = family.members[:PICTURES_EACH]
    show("family", zip(shown, archive.thumbnails(shown), strict=True))
    if asked:
        background.start(PAGE, lambda progress: family_case(family, progress).id, archive.open_case)
