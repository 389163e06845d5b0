"""Check: an image's captions against the rules, and findings turned into rules."""

from functools import lru_cache

import streamlit as st

from phototrace.captioning.captioner import open_captioner
from phototrace.commonsense.results import CAVEAT, Check, CheckOptions, CheckSummary
from phototrace.commonsense.rules import DEFAULT_SET, Kind
from phototrace.images import ImageFile, Photo, Skipped
from phototrace.images.encode import png_uri
from phototrace.reports.caption_picture import caption_svg
from phototrace.reports.link_views import VIEW_SIDE
from phototrace.text import counted
from phototrace_app.checking import checks, rules
from phototrace_app.checking.captioning import captioner_name
from phototrace_app.evidence import checked_photo
from phototrace_dashboards import widgets
from phototrace_dashboards.pages.detection import MODES
from phototrace_dashboards.text import attempt, empty, news, notice, progress_bar, redraw, show, when

CHECKS_LISTED = 1000
PICTURE_WIDTH, PICTURE_HEIGHT = 900, 620
MARKS: dict[Kind, str] = {"normal": "This is normal", "abnormal": "This is abnormal"}

_captioner = lru_cache(maxsize=1)(open_captioner)


def draw() -> None:
    new, stored = st.columns(2, gap="large")
    with new:
        _new_check()
    news()
    if not checks.list_checks(limit=1):
        empty("No checks yet. Drop in an image.", "phototrace check IMAGE...")
        return
    with stored:
        listed, check = _stored_check()
    if check:
        _check(check)
    if listed:
        with st.card("Stored checks", caption=f"The newest {counted(len(listed), 'check')} that match."):
            widgets.table("checks", [_row(one) for one in listed])


def _new_check() -> None:
    if not (files := widgets.uploads("New check: drop in images")):
        return
    names = sorted((one.name for one in rules.list_sets()), key=lambda name: name != DEFAULT_SET)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = CheckOptions(rule_set=st.selectbox("Rule set", names), mode=widgets.switch("Mode", MODES, "mode"))
        asked = st.button(f"Check {counted(len(files), 'file')}", type="primary")
    if asked:
        with attempt(), progress_bar() as progress:
            st.caption("A new image takes some seconds. The first also loads the captioner, or downloads it.")
            _report(list(checks.check_images(files, options, _captioner(captioner_name(None)), progress)), files)


def _report(results: list[Check | Skipped], files: list[ImageFile]) -> None:
    judged = [one for one in results if isinstance(one, Check)]
    skipped = [f"Skipped {one.file}: {one.reason}" for one in results if isinstance(one, Skipped)]
    if judged:
        st.query_params["check"] = str(max(judged, key=lambda one: one.score).id)
    st.session_state["uploaded"] = {file.sha256(): file.content for file in files}
    widgets.clear_uploads()
    flagged = sum(one.flagged for one in judged)
    redraw(f"{flagged} of {len(judged)} flagged as unusual.", *skipped, tone="warn" if skipped else "info")


def _stored_check() -> tuple[list[CheckSummary], Check | None]:
    place = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        search = st.text_input(
            "File name", placeholder="Filter by file name", label_visibility="collapsed", on_change=_forget_choice
        )
        flagged = st.toggle("Flagged only", on_change=_forget_choice)
    listed = checks.list_checks(flagged or None, search, CHECKS_LISTED)
    with place:
        if not listed:
            st.selectbox("Stored check", [], placeholder="No check matches", disabled=True)
            return listed, None
        names = {x.id: f"#{x.id} {x.file}{' · unusual' * x.flagged} · {when(x.created_at)}" for x in listed}
        latest = {one.sha256 or one.file: one for one in reversed(listed)}
        first = max(latest.values(), key=lambda one: (one.flagged, one.id)).id
        return listed, checks.load_check(widgets.choose_stored("Stored check", names, "check", first))


def _forget_choice() -> None:
    st.query_params.pop("check", None)


def _check(check: Check) -> None:
    if newer := checks.newer_check(check):
        notice("warn", f"This image has been checked since. Check {newer} found: {checks.load_check(newer).verdict}.")
        st.button("Open the newer check", on_click=st.query_params.update, kwargs={"check": str(newer)})
    left, right = st.columns([3, 2])
    card = left.card("Image", caption="Red: a finding. Blue: other captions, which a model wrote and can be wrong.")
    with card:
        _picture(check, card.header_extras.toggle("Boxes", True))
    with right, st.card("Findings", caption=CAVEAT):
        show("verdict", check)
        for index in range(len(check.findings)):
            with st.container(border=True):
                _finding(check, index)
        _footer(check)
    with left if len(check.findings) > 1 else right, st.card("Captions"):
        columns = "caption", "confidence", "misfit", "pasted", "doubt"
        rows = [{name.capitalize(): getattr(region, name) for name in columns} for region in check.regions]
        widgets.table(f"check-{check.id}-captions", rows, digits=2)


@lru_cache(maxsize=4)
def _photo(sha256: str, upload: bytes | None) -> Photo | None:
    """A phone's largest photos take seconds to decode, and the page is drawn again at every click."""
    return checked_photo(sha256, VIEW_SIDE, upload)


def _picture(check: Check, boxes: bool) -> None:
    upload = st.session_state.get("uploaded", {}).get(check.sha256)
    if not (photo := _photo(check.sha256, upload) if check.sha256 else None):
        show("soft", "These captions came as text, without their image.")
        return
    width = max(1, min(PICTURE_WIDTH, PICTURE_HEIGHT * photo.width // photo.height))
    with st.container(horizontal_alignment="center"):
        picture = caption_svg(check, photo.pixels) if boxes else png_uri(photo.pixels)
        st.image(picture, width=width, alt=f"{check.file} with its captions")
    is_preview = photo.sha256 != check.sha256
    if notes := [
        *check.notes,
        *["this is a reduced copy; drop the file in to see its own pixels"] * is_preview,
    ]:
        show("soft", f"Note: {'; '.join(notes)}.")


def _finding(check: Check, index: int) -> None:
    assert check.id
    show("finding", index + 1, check.findings[index])
    row = st.container(horizontal=True)
    for kind, label in MARKS.items():
        if row.button(label, f"mark {check.id} {index} {kind}"):
            with attempt():
                rule = checks.mark_finding(check.id, index, kind)
                _again(check, f"“{rule.text}” is now {'an' if kind == 'abnormal' else 'a'} {kind} rule. {rule.note}")


def _again(check: Check, *lines: str) -> None:
    assert check.id
    new = checks.recheck(check.id)
    st.query_params["check"] = str(new.id)
    redraw(*lines, f"Checked again by today's rules, as check {new.id}: {new.verdict}.")


def _footer(check: Check) -> None:
    assert check.id
    rule_set = f"{check.options.rule_set}, version {check.rules_version}{', NR only' * check.options.normal_only}"
    facts = {"Rules": rule_set, "Mode": MODES[check.options.mode], "Threshold": check.calibration}
    show("facts", facts | {"Captioner": check.captioner})
    with st.container(horizontal=True):
        widgets.download("Download report", f"check-{check.id}.html", lambda: checks.check_report([check]))
        again = st.button("Check again", f"again {check.id}", icon=":material/refresh:", help="By today's rules.")
        deleted = widgets.deletion(
            f"check {check.id}", "Delete this check? The stored picture and captions go with the image's last check."
        )
    if deleted:
        checks.delete_check(check.id)
        _forget_choice()
        redraw(f"Deleted check {check.id}.")
    if again:
        with attempt():
            _again(check)


def _row(check: CheckSummary) -> widgets.Row:
    return {
        "Check": check.id,
        "File": check.file,
        "Score": check.score,
        "Flagged": check.flagged,
        "Made": when(check.created_at),
    }
