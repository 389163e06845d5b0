"""Provenance results: how well each method rebuilds known graphs."""

from functools import partial

import streamlit as st

from phototrace.evaluation.comparison import PAPER, PAPER_FIGURES, latest, on_earlier_cases
from phototrace.evaluation.results import Evaluation
from phototrace.evaluation.summary import Summary
from phototrace.provenance.build import METHODS
from phototrace_app.database import transaction
from phototrace_app.evaluating.eval_graph import remove_evaluation
from phototrace_dashboards import charts, widgets
from phototrace_dashboards.pages import provenance_cases
from phototrace_dashboards.removal import remove_button
from phototrace_dashboards.text import empty, news, notice, show, when
from phototrace_db.graph_evaluations import list_evaluations

DATASETS_AT_FIRST, RUNS_DRAWN = 4, 24
MEASURES = {
    False: {"vo": "Vertex overlap (VO)", "eo": "Edge overlap (EO)", "veo": "Both (VEO)"},
    True: {"vo": "Vertex overlap (VO)", "directed_eo": "Directed EO", "directed_veo": "Directed VEO"},
}


def draw() -> None:
    news()
    with transaction() as session:
        evaluations = [one for one in list_evaluations(session) if one.done]
    if not evaluations:
        empty(
            "No graph evaluations yet.",
            "phototrace synth cases PHOTOS CASES",
            "phototrace eval graph CASES -m auto -m sift",
        )
        return
    sections: widgets.Sections = {
        "Scores": partial(_scores, evaluations),
        "Errors by edit": partial(provenance_cases.draw_errors, evaluations),
        "Compare two runs": partial(provenance_cases.draw_comparison, evaluations),
        "Worst cases": partial(provenance_cases.draw_worst, evaluations),
        "The paper's figures": _paper,
    }
    widgets.tabs("provenance", sections)


def _scores(evaluations: list[Evaluation]) -> None:
    names = list(dict.fromkeys(one.dataset for one in evaluations))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        datasets = (
            st.multiselect(
                "Data sets", names, names[:DATASETS_AT_FIRST], placeholder="All", key="data sets", persist_state="page"
            )
            or names
        )
        directed = widgets.switch("Links", {False: "Undirected", True: "Directed"}, "direction")
    chosen = [one for one in evaluations if one.dataset in datasets]
    current = latest(chosen)
    drawn = sorted(current[:RUNS_DRAWN], key=lambda one: (one.dataset, one.mode, -_summary(one, "eo").mean))
    earlier = on_earlier_cases(evaluations)
    labels = [provenance_cases.short_name(one) + " · on earlier cases" * (one.id in earlier) for one in drawn]
    caption = "The mean over cases with its 95% interval, from each method's newest complete run."
    with st.card("Overlap with the true graph", caption=caption):
        _overlaps(drawn, labels, directed)
        if len(current) > len(drawn):
            show("soft", f"The newest {len(drawn)} of {len(current)} are drawn. The table has every run.")
    with st.card("Quality against time", caption="Up and to the left is better. Times are as each run measured them."):
        shown = {label: one for label, one in zip(labels, drawn, strict=True) if one.directed or not directed}
        _against_time(shown, "directed_eo" if directed else "eo", MEASURES[directed])
    with st.card("Every run"):
        widgets.table("graph-evaluations", [_row(one) for one in chosen])
        with st.container(horizontal=True, vertical_alignment="bottom"):
            run = provenance_cases.choose_run("Run to remove", chosen, "run to remove")
            remove_button(run.id, remove_evaluation)


def _summary(evaluation: Evaluation, measure: str) -> Summary:
    return getattr(evaluation, measure)


def _colour(evaluation: Evaluation) -> str:
    return charts.colour(METHODS.index(evaluation.method)) if evaluation.method in METHODS else charts.GREY


def _overlaps(evaluations: list[Evaluation], labels: list[str], directed: bool) -> None:
    def interval(one: Evaluation, measure: str) -> charts.Interval:
        summary, by_chance = _summary(one, measure), measure.startswith("directed") and not one.directed
        return charts.Interval(summary.mean, summary.low, summary.high, charts.GREY if by_chance else _colour(one))

    panels = {title: [interval(one, name) for one in evaluations] for name, title in MEASURES[directed].items()}
    charts.intervals(labels, panels, "Overlap by method")
    if directed and not all(one.directed for one in evaluations):
        show("soft", "Grey: the method finds no direction, so its directed scores are chance.")


def _against_time(evaluations: dict[str, Evaluation], measure: str, titles: dict[str, str]) -> None:
    timed = {name: (one, one.seconds.mean) for name, one in evaluations.items() if one.seconds}
    if not timed:
        show("soft", "None of these runs has this score and a time.")
        return
    middle = max(seconds for _, seconds in timed.values()) / 2
    label = {"show": True, "formatter": "{a}", "color": "inherit"}
    series = [
        charts.dots(
            name,
            [[seconds, _summary(one, measure).mean]],
            _colour(one),
            14,
            label=label | {"position": "left" if seconds > middle else "right"},
            labelLayout={"moveOverlap": "shiftY"},
        )
        for name, (one, seconds) in timed.items()
    ]
    axes = charts.axis("Seconds a case", min=0, boundaryGap=[0, "20%"]), charts.axis(titles[measure], max=1)
    tooltip = {"formatter": "{a}<br>{c}"}
    charts.plot(series, *axes, "Quality against time", 300, tooltip=tooltip)


def _row(one: Evaluation) -> widgets.Row:
    row = {"Run": one.id, "Data set": one.dataset, "Mode": one.mode, "Method": one.method, "Cases": one.done}
    directed = {"Directed EO": one.directed_eo, "Directed VEO": one.directed_veo}
    scores = {"VO": one.vo, "EO": one.eo, "VEO": one.veo} | (directed if one.directed else dict.fromkeys(directed))
    scores |= {"Seconds": one.seconds}
    means = {name: summary and summary.mean for name, summary in scores.items()}
    ends = {f"{name}, {end}": x and getattr(x, end) for name, x in scores.items() for end in ("low", "high")}
    counts = {"Failed": one.failed, "To do": one.cases - one.done}
    return row | means | counts | {"Model": one.model, "Made": when(one.created_at)} | ends


def _paper() -> None:
    notice(
        "warn",
        "A reference on other data. The paper's authors measured these on NIST's data sets, undirected and in oracle "
        "mode. They are not phototrace's results, and cannot be compared with runs on any other cases.",
    )
    rows = [
        {"Data set": one.dataset, "Method": one.method}
        | {name.upper(): "{:.2f} ± {:.2f}".format(*getattr(one, name)) for name in ("vo", "eo", "veo")}
        for one in PAPER_FIGURES
    ]
    with st.card("As published", caption=f"Mean ± standard deviation. From {PAPER}."):
        widgets.table("paper-figures", rows)
