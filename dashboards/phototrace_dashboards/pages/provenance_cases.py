"""The tabs of Provenance results that look inside a run."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

import streamlit as st

from phototrace.evaluation.comparison import difference
from phototrace.evaluation.results import CaseDetail, CaseFigures, Evaluation
from phototrace.reports.judged_drawing import COLOURS, judged_svg
from phototrace.text import counted
from phototrace_app.database import transaction
from phototrace_dashboards import charts, widgets
from phototrace_dashboards.graph_view import TALL, graph_view
from phototrace_dashboards.text import empty, notice, show, when
from phototrace_db import graph_evaluations as stored

SCORES = {"eo": "EO", "directed_eo": "Directed EO", "vo": "VO", "veo": "VEO", "directed_veo": "Directed VEO"}
EDITS_DRAWN, WORST_LISTED, MANY_CASES = 30, 50, 500
LEGEND = {
    "right": f"2px solid {COLOURS['right']}",
    "right, but found the other way round": f"2px solid {COLOURS['reversed']}",
    "missed": f"2px dashed {COLOURS['missed']}",
    "false": f"2px solid {COLOURS['false']}",
}

_drawing = lru_cache(maxsize=8)(judged_svg)


def short_name(one: Evaluation) -> str:
    unfinished = "" if one.complete else f" · only {one.done} of {one.cases} cases"
    return f"{one.method} #{one.id} · {one.dataset}{', end to end' * (one.mode != 'oracle')}{unfinished}"


def choose_run(label: str, evaluations: list[Evaluation], key: str) -> Evaluation:
    def describe(one: Evaluation) -> str:
        return f"{short_name(one)} · {counted(one.cases, 'case')} · {when(one.created_at)}"

    return widgets.choose(label, {one.id: one for one in evaluations}, describe, key)


def draw_errors(evaluations: list[Evaluation]) -> None:
    evaluation = choose_run("Run", evaluations, "errors of")
    with transaction() as session:
        errors = stored.errors_by_edit(session, evaluation.id)
    if not errors:
        notice("info", "This run has no links to judge.")
        return
    drawn = errors[:EDITS_DRAWN]
    series = [
        {"type": "bar", "stack": "links", "name": verdict, "color": paint, "data": [getattr(x, verdict) for x in drawn]}
        for verdict, paint in reversed(COLOURS.items())
    ]
    edits = {"type": "category", "data": [one.edit for one in drawn], "inverse": True, "axisLabel": {"interval": 0}}
    left, right = st.columns([3, 2])
    with left, st.card("Links by their true edit", caption="Most missed first. A link counts under each of its edits."):
        links, tooltip = charts.axis("Links", min=0, minInterval=1), {"trigger": "axis"}
        charts.plot(series, links, edits, "Errors by edit", 110 + 26 * len(drawn), tooltip=tooltip)
    with right, st.card("Counts", caption="A false link counts under the edits that made the later of its images."):
        widgets.table(f"errors-{evaluation.id}", [{name.capitalize(): value for name, value in x} for x in errors])


def draw_comparison(evaluations: list[Evaluation]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = choose_run("Run A", evaluations, "run a")
        with transaction() as session:
            rivals = stored.rivals(session, first)
        others = [one for one in evaluations if one.id in rivals]
        second = choose_run("Run B, on the same cases", others, "run b") if others else None
        score = widgets.switch("Score", SCORES, "score")
    with transaction() as session:
        pairs = list(stored.paired_scores(session, first.id, second.id, score)) if second else []
    if second is None or not pairs:
        empty("No other run has the same cases.", "phototrace eval graph CASES -m auto -m sift")
        return
    if score.startswith("directed") and (blind := [one.method for one in (first, second) if not one.directed]):
        notice("info", f"{blind[0]} finds no directions, so its directed scores are chance. Compare EO or VEO.")
        return
    if len(pairs) < max(first.cases, second.cases):
        notice("warn", f"The two runs share only {counted(len(pairs), 'case')}. The others are left out.")
    _difference(pairs, SCORES[score])
    left, right = st.columns(2)
    with left, st.card("Case by case", caption="Above the line, B did better. A larger dot holds more cases."):
        _scatter(pairs, f"A: {short_name(first)}", f"B: {short_name(second)}")
    with right, st.card("Cases", caption="The largest changes first."):
        changed = sorted(pairs, key=lambda pair: -abs(pair[2] - pair[1]))
        rows = [{"Case": case, "A": a, "B": b, "B minus A": b - a} for case, a, b in changed]
        widgets.table(f"runs-{first.id}-and-{second.id}", rows)


def _difference(pairs: list[tuple[str, float, float]], score: str) -> None:
    found = difference(pairs)
    gain, (main, *counts) = found.summary, st.columns([2, 1, 1, 1])
    verdict = "a clear difference" if found.is_clear else "may be chance"
    interval = "one case has no interval" if gain.low is None else f"95% interval {gain.low:+.3f} to {gain.high:+.3f}"
    main.metric(
        f"{score}, B minus A", f"{gain.mean:+.3f}", f"{interval}: {verdict}", "off", border=True, delta_arrow="off"
    )
    for column, title, count in zip(counts, ("B is better", "The same", "A is better"), found[1:], strict=True):
        column.metric(title, counted(count, "case"), border=True, height="stretch")


def _scatter(pairs: list[tuple[str, float, float]], first: str, second: str) -> None:
    steps = 100 if len(pairs) <= MANY_CASES else 20  # Thousands of dots are slow to draw, and hide each other.
    places = Counter((round(a * steps) / steps, round(b * steps) / steps) for _, a, b in pairs)
    most = max(places.values())
    points = [
        {"value": [*place, count], "symbolSize": 8 + 14 * (count / most) ** 0.5} for place, count in places.items()
    ]
    series = [charts.diagonal(), charts.dots("", points, charts.BLUE, itemStyle={"opacity": 0.6})]
    axes = charts.axis(first, min=0, max=1), charts.axis(second, min=0, max=1)
    tooltip = {"formatter": "A {@[0]}, B {@[1]}: {@[2]} case(s)"}
    charts.plot(series, *axes, "Two runs, case by case", 440, tooltip=tooltip)


def draw_worst(evaluations: list[Evaluation]) -> None:
    with st.container(horizontal=True):
        evaluation = choose_run("Run", evaluations, "worst of")
        with transaction() as session:
            worst = stored.worst_cases(session, evaluation.id, WORST_LISTED)
        case = widgets.choose("Case, worst first", {x.case: x for x in worst}, _case_name, f"case of {evaluation.id}")
    if case.error:
        notice("bad", f"This case failed, and scores 0: {case.error}")
    else:
        with transaction() as session:
            detail = stored.case_detail(session, evaluation.id, case.case)
        _judged_case(
            detail, detail.has_true_directions(evaluation.directed), f"judged-{evaluation.id}-{worst.index(case)}"
        )
    scores = {name: title for name, title in SCORES.items() if evaluation.directed or "directed" not in name}
    with st.card(f"The worst {counted(len(worst), 'case')}"):
        rows = [
            {"Case": x.case, "Images": x.images}
            | {title: float(getattr(x, name)) for name, title in scores.items()}
            | {"Seconds": x.seconds, "Error": x.error}
            for x in worst
        ]
        widgets.table(f"worst-cases-{evaluation.id}", rows)


def _case_name(one: CaseFigures) -> str:
    return f"{one.case} · " + ("failed" if one.error else f"EO {one.eo:.2f} · {one.images} images")


def _judged_case(detail: CaseDetail, arrows: bool, key: str) -> None:
    left, right = st.columns([3, 2])
    with left, st.card("The true graph, and what was found"):
        graph_view(_drawing(detail, arrows), key, height=TALL)
        show("legend", LEGEND)
        if not arrows:
            show("soft", "This run was stored without the true directions. Evaluate again to see them.")
        if not all(Path(node.path).is_file() for node in detail.nodes):
            show("soft", "Some images are no longer where they were evaluated.")
    with right, st.card("Links", caption="Errors first. All but a false link point as they truly do."):
        ends = ("Source", "Target") if arrows else ("One image", "The other")
        rows = [
            {"Verdict": x.verdict} | dict(zip(ends, x.true_ends, strict=True)) | {"Edits": ", ".join(x.edits)}
            for x in sorted(detail.links, key=lambda link: link.verdict == "right")
        ]
        widgets.table("judged-links", rows)
