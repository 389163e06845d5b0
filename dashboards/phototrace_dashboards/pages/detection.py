"""Detection results: how well the check tells forged images from genuine ones."""

from datetime import datetime
from functools import lru_cache
from itertools import product

import streamlit as st

from phototrace.commonsense.results import Mode
from phototrace.evaluation import thresholds
from phototrace.evaluation.detection import KS, CheckEvaluation, Estimate, Figures, ScoredImage, Variant
from phototrace.images import ImageFile, load_photo
from phototrace.images.encode import thumbnail_uri
from phototrace.reports.graph_drawing import THUMBNAIL_SIDE
from phototrace.text import counted
from phototrace_app.checking.checks import previews
from phototrace_app.evaluating.eval_detect import detection_images, list_detections, remove_detection
from phototrace_dashboards import charts, widgets
from phototrace_dashboards.removal import remove_button
from phototrace_dashboards.text import empty, news, show, when

MODES: dict[Mode, str] = {"default": "Default", "paper": "Exact match"}
RULES = {False: "NR + AR", True: "NR"}
FIGURES = {"true_positive_rate": "Detection", "false_alarms": "False alarms", "accuracy": "Accuracy", "auc": "AUC"}
GALLERY_PAGE = 9


def draw() -> None:
    news()
    if not (found := list_detections()):
        empty("No evaluations of the check yet.", "phototrace eval detect FORGED_FOLDER GENUINE_FOLDER")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        detection = widgets.choose("Evaluation", {one.id: one for one in found}, _name, "detection")
        remove_button(detection.id or 0, remove_detection)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        figures = _chosen_variant(detection)
    _headline(detection, figures)
    images = _images(detection.id, detection.created_at, figures.variant)
    curve, slider = st.columns(2)
    with slider, st.card("Threshold", caption="Starts at the check's own. Moving it changes nothing that is stored."):
        start = thresholds.own_threshold(images, figures.variant, detection.false_alarm_rate)
        cut = _threshold(images, start, f"threshold {detection.id} {figures.variant.name}")
    with curve, st.card("ROC curve", caption="Every threshold, with the chosen one marked."):
        _roc(images, cut)
    _by_variant(detection)
    missed, alarms = st.columns(2)
    with missed, st.card("Misses", caption="Forged, and not flagged at this threshold. The least odd come first."):
        _gallery("misses", cut.missed[::-1])
    with alarms, st.card("False alarms", caption="Genuine, and flagged at this threshold. The oddest come first."):
        _gallery("false-alarms", cut.false_alarms)


@lru_cache(maxsize=8)
def _images(detection: int, _made: datetime, variant: Variant) -> list[ScoredImage]:
    """An evaluation never changes, though a restored database may give its id to another."""
    return detection_images(detection, variant)


def _name(one: CheckEvaluation) -> str:
    images, aim = f"{one.forged} forged, {one.genuine} genuine", f"set for {100 * one.false_alarm_rate:g}% false alarms"
    return f"#{one.id} {one.dataset} · {images} · {aim} · rules {one.rule_set} · {when(one.created_at)}"


def _chosen_variant(detection: CheckEvaluation) -> Figures:
    mode = widgets.switch("Mode", MODES, "mode", help="Exact match is the paper's own rule.")
    normal_only = widgets.switch(
        "Rules", RULES, "rules", help="Normal Rules (NR), with or without Abnormal Rules (AR)."
    )
    by_k = {x.variant.k: x for x in detection.figures if (x.variant.mode, x.variant.normal_only) == (mode, normal_only)}
    return by_k[widgets.switch("Captions judged (k)", {k: str(k or "all") for k in by_k}, f"k {mode}")]


def _headline(detection: CheckEvaluation, figures: Figures) -> None:
    for column, (name, title) in zip(st.columns(len(FIGURES)), FIGURES.items(), strict=True):
        one, form = getattr(figures, name), ".2f" if name == "auc" else ".0%"
        column.metric(title, f"{one.value:{form}}", _interval(one, form), "off", border=True, delta_arrow="off")
    facts = f"Rule set {detection.rule_set}, version {detection.rules_version}. Captions by {detection.captioner}."
    failures = f" {counted(detection.failed, 'image')} could not be judged, and count as wrong." * bool(
        detection.failed
    )
    show("soft", facts + failures)


def _interval(one: Estimate, form: str) -> str:
    return f"95% interval {one.low:{form}} to {one.high:{form}}"


def _threshold(images: list[ScoredImage], start: float, key: str) -> thresholds.Cut:
    step = 1 / thresholds.STEPS
    cut = thresholds.cut_at(images, st.slider("Flag a score of at least", 0.0, 1.0, start, step, "%.3f", key))
    show("matrix", cut)
    rates = {"Detection": cut.detection_rate, "False alarms": cut.false_alarm_rate}
    show("facts", {title: f"{one.value:.0%} ({_interval(one, '.0%')})" for title, one in rates.items()})
    return cut


def _roc(images: list[ScoredImage], cut: thresholds.Cut) -> None:
    curve = charts.line("ROC", thresholds.roc_curve(images), charts.BLUE, showSymbol=False, areaStyle={"opacity": 0.08})
    chosen = charts.dots(
        "Chosen threshold", [[cut.false_alarm_rate.value, cut.detection_rate.value]], charts.ORANGE, 14
    )
    axes = charts.share_axis("False alarms"), charts.share_axis("Detection")
    charts.plot([charts.diagonal(), curve, chosen | {"z": 5}], *axes, "ROC curve", 340)


def _by_variant(detection: CheckEvaluation) -> None:
    caption = "Each at its own threshold, on the k most confident captions. Only the default mode can judge them all."
    with st.card("By k, mode and rules", caption=caption):
        for column, name in zip(st.columns(2), ("true_positive_rate", "false_alarms"), strict=True):
            with column:
                _bars(detection, name)
        with st.expander("All figures, with 95% intervals"):
            widgets.table(f"detection-{detection.id}", [_row(one) for one in detection.figures])


def _bars(detection: CheckEvaluation, name: str) -> None:
    values = {one.variant: getattr(one, name).value for one in detection.figures}
    series = [
        {
            "type": "bar",
            "barMinHeight": 2,
            "name": f"{MODES[mode]}, {RULES[only]}",
            "data": [values.get(Variant(mode=mode, k=k, normal_only=only)) for k in (*KS, None)],
            "color": (charts.BLUE if mode == "default" else charts.ORANGE) + "70" * only,
        }
        for mode, only in product(MODES, RULES)
    ]
    ks = charts.axis("Captions judged (k)", type="category", data=[*map(str, KS), "all"])
    charts.plot(series, ks, charts.share_axis(FIGURES[name]), f"{FIGURES[name]} by k", 280)


def _row(figures: Figures) -> widgets.Row:
    variant = figures.variant
    row: dict[str, object] = {"Mode": MODES[variant.mode], "Rules": variant.rules, "k": str(variant.k or "all")}
    for name, title in FIGURES.items():
        one: Estimate = getattr(figures, name)
        row |= {title: one.value, f"{title}, low": one.low, f"{title}, high": one.high}
    return row


def _gallery(name: str, images: list[ScoredImage]) -> None:
    if not images:
        show("soft", "None at this threshold.")
        return
    shown = list(widgets.in_pages(images, GALLERY_PAGE, name))
    stored = previews([one.sha256 for one in shown])
    photos = {sha256: load_photo(ImageFile(sha256, content), THUMBNAIL_SIDE) for sha256, content in stored.items()}
    show("gallery", shown, {sha256: thumbnail_uri(photo.pixels) for sha256, photo in photos.items()})
    rows = [
        {"File": x.file, "Score": x.score, "Captions": "; ".join(y.caption for y in x.findings), "Error": x.error}
        for x in images
    ]
    widgets.csv_button(name, rows)
