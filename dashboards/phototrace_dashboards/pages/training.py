"""Training and tuning: runs as they go, the margin search, and which model is the default."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import streamlit as st

from phototrace_app import models, runs
from phototrace_app.database import transaction
from phototrace_app.search_noise import judge_winner
from phototrace_dashboards import charts, widgets
from phototrace_dashboards.text import attempt, empty, news, notice, redraw, show, when
from phototrace_db.models import Model
from phototrace_db.runs import SEARCH, TRIAL, Point, Run, curves

FOLLOW_SECONDS, DOUBLE_CLICK_SECONDS = 2, 1.5
MARGINS = ("mu1", "mu2", "mu3")
TITLES = {"loss": "Loss", "precision": "Similarity precision", "eo": "Edge overlap", "learning_rate": "Learning rate"}
CAPTIONS = {
    "loss": "Dashed: on photos that it does not train on.",
    "precision": "Held-out quadruplets whose distances are in the right order.",
    "eo": "On the labelled cases that the run was given.",
    "learning_rate": "As the schedule has set it.",
}
FOLDED_IN = ("best_", "validation_loss")
TRIAL_CURVES = 30
STATUS_COLOURS: dict[str, Literal["blue", "green", "red"]] = {"running": "blue", "finished": "green", "failed": "red"}


def draw() -> None:
    _follow(_pulse())
    news()
    every = runs.list_runs()
    sections: widgets.Sections = {
        "Runs": partial(_runs, every),
        "Margin search": partial(_searches, every),
        "Models": _models,
    }
    widgets.tabs("training", sections)


def _pulse() -> list[tuple[int, str, int]]:
    return [(run.id, run.status, run.step) for run in (*runs.list_runs(1), *runs.list_runs(status="running"))]


@st.fragment(run_every=FOLLOW_SECONDS)
def _follow(drawn: list[tuple[int, str, int]]) -> None:
    """Draws the page again only when a run has started, stepped or ended."""
    with attempt():
        if _pulse() != drawn:
            st.rerun()


def _name(run: Run) -> str:
    return (
        f"#{run.id} {run.kind} · {run.steps:,} {'trials' if run.kind == SEARCH else 'steps'} · {when(run.created_at)}"
    )


def _runs(every: list[Run]) -> None:
    if not (trained := {run.id: run for run in every if run.kind != SEARCH}):
        empty("No training runs yet.", "phototrace train tae PHOTOS")
        return
    own_first = dict(sorted(trained.items(), key=lambda entry: entry[1].kind == TRIAL))
    with st.container(horizontal=True):
        run = widgets.choose("Run", own_first, _name, "run")
        others = st.multiselect(
            "Compare with",
            list(own_first),
            format_func=lambda x: _name(trained[x]),
            key="beside",
            persist_state="page",
            max_selections=7,
            placeholder="Other runs",
        )
    _status(run)
    _curves(list(dict.fromkeys([run.id, *others])))
    with st.expander("Settings"):
        show("facts", {name: str(value) for name, value in run.config.items()})
    with st.card("Every run"):
        widgets.table("runs", [_row(one) for one in every], digits=4)


def _status(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=True, gap="medium"):
        st.badge(run.status, color=STATUS_COLOURS.get(run.status, "gray"))
        unit = "Trial" if run.kind == SEARCH else "Step"
        st.progress(min(1.0, run.step / max(1, run.steps)), f"{unit} {run.step:,} of {run.steps:,}")
        if model := next((one for one in models.list_models() if one.id == run.model_id), None):
            _default_button(model, "the best trial's model" if run.kind == SEARCH else "its model")
    if run.error:
        notice("bad" if run.status == "failed" else "warn", f"Run {run.id}: {run.error}")


def _default_button(model: Model, words: str) -> None:
    label = f"{words.capitalize()} is the default" if model.default else f"Make {words} the default"
    if st.button(label, f"use {model.id}", type="primary", disabled=model.default):
        kind = models.use_model(model.id)
        redraw(f"{model.id} is now the default {kind} model. The Models tab can take that back.")


def _curves(chosen: list[int]) -> None:
    with transaction() as session:
        points = curves(session, chosen)
    reported = {name: None for curve in points.values() for name in (curve[-1] if curve else ())}
    names = [name for name in reported if name not in ("step", "seconds") and not name.startswith(FOLDED_IN)]
    if not names:
        notice("info", "No curve yet. It starts at the first validation.")
        return
    grid = st.grid(3 if len(names) % 3 == 0 else 2, min_column_width=340)
    for name in sorted(names, key=lambda name: [*TITLES, name].index(name)):
        title = TITLES.get(name, name.replace("_", " ").capitalize())
        with grid.card(title, caption=CAPTIONS.get(name)):
            charts.plot(_lines(points, name), charts.axis("Step"), charts.axis("", nameGap=0), title, 260)
    widgets.csv_button("curves", [{"run": run} | point for run, curve in points.items() for point in curve])


def _lines(points: Mapping[int, list[Point]], name: str) -> list[charts.Options]:
    return [
        charts.line(f"#{run}{suffix}", _values(curve, metric), charts.colour(at), bool(suffix), sampling="lttb")
        for at, (run, curve) in enumerate(points.items())
        for metric, suffix in ((name, ""), (f"validation_{name}", " validation"))
        if curve and metric in curve[-1]
    ]


def _values(curve: list[Point], name: str) -> list[tuple[float, float]]:
    return [(point["step"], point[name]) for point in curve if name in point]


def _row(run: Run) -> widgets.Row:
    return {
        "Run": run.id,
        "Kind": run.kind,
        "Status": run.status,
        "Steps": f"{run.step} of {run.steps}",
        **{name: run.config.get(name, run.metrics.get(name)) for name in MARGINS},
        "Learning rate": run.config.get("learning_rate", run.metrics.get("learning_rate")),
        "Loss": run.metrics.get("loss"),
        "Precision": run.metrics.get("best_precision", run.metrics.get("precision")),
        "EO": run.metrics.get("best_eo"),
        "Model": run.model_id,
        "Started": when(run.created_at),
        "Error": run.error,
    }


def _searches(every: list[Run]) -> None:
    if not (searches := {run.id: run for run in every if run.kind == SEARCH}):
        empty("No margin searches yet.", "phototrace tune margins PHOTOS")
        return
    search = widgets.choose("Search", searches, _name, "search")
    _status(search)
    measure, best = search.config["rank_by"], search.metrics.get("best_trial")
    trials = [run for run in every if run.search_id == search.id]
    scored = sorted((x for x in trials if f"best_{measure}" in x.metrics), key=lambda x: -x.metrics[f"best_{measure}"])
    if best:
        shown = {"Best trial": f"#{best}", TITLES[measure]: f"{search.metrics[f'best_{measure}']:.3f}"}
        shown |= {name: f"{search.metrics[name]:.4f}" for name in MARGINS}
        if search.config.get("learning_rates"):
            shown["Learning rate"] = f"{search.metrics['learning_rate']:.3g}"
        for column, (title, value) in zip(st.columns(len(shown)), shown.items(), strict=True):
            column.metric(title, value, border=True)
        notice("info", judge_winner(search, trials))
    if scored:
        left, right = st.columns([3, 2])
        with left, st.card("Margins", caption="A line a trial. Dashed: stopped early. Drag along an axis to filter."):
            _parallel(search, scored, measure)
        with (
            right,
            st.card(TITLES[measure], caption=f"The best {min(len(scored), TRIAL_CURVES)} trials, step by step."),
        ):
            _trial_curves(scored[:TRIAL_CURVES], best, measure)
    with st.card("Trials"):
        unscored = [one for one in trials if f"best_{measure}" not in one.metrics]
        widgets.table(f"search-{search.id}", [_row(one) for one in (*scored, *unscored)], digits=4)


def _parallel(search: Run, trials: Sequence[Run], measure: str) -> None:
    searched = [*MARGINS, *["learning_rate"] * bool(search.config.get("learning_rates"))]
    span = {"min": search.config.get("low"), "max": search.config.get("high")}
    axes = [{"name": name} | span if name in MARGINS else {"name": TITLES[name], "type": "log"} for name in searched]
    scores = [one.metrics[f"best_{measure}"] for one in trials]
    reach = {"min": max(0, round(min(scores) - 0.01, 2)), "max": min(1, round(max(scores) + 0.01, 2))}
    groups: dict[str, list[list[float]]] = {"Stopped early": [], "Other trials": [], "Best trial": []}
    for one in trials:
        group = "Stopped early" if one.status in ("stopped", "failed") else "Other trials"
        values = [*(one.config[name] for name in searched), one.metrics[f"best_{measure}"]]
        groups["Best trial" if one.id == search.metrics.get("best_trial") else group].append(values)
    looks = (
        {"color": charts.GREY, "type": "dashed", "width": 1.5},
        {"color": charts.BLUE, "width": 1.5},
        {"color": charts.ORANGE, "width": 4, "opacity": 1},
    )
    options = {
        "parallelAxis": [one | {"dim": at} for at, one in enumerate([*axes, {"name": TITLES[measure]} | reach])],
        "parallel": {"left": 30, "right": 70, "top": 70, "bottom": 16},
        "legend": {"top": 0, "left": 0},
        "series": [
            {
                "type": "parallel",
                "name": name,
                "data": rows,
                "color": look["color"],
                "lineStyle": {"opacity": 0.7} | look,
            }
            for (name, rows), look in zip(groups.items(), looks, strict=True)
            if rows
        ],
    }
    charts.chart(options, "Margins of each trial", 380)


def _trial_curves(trials: Sequence[Run], best: int | None, measure: str) -> None:
    with transaction() as session:
        points = curves(session, [trial.id for trial in trials])
    series = [
        charts.line(
            f"#{run}", _values(curve, measure), charts.ORANGE if run == best else charts.GREY, z=2 + (run == best)
        )
        for run, curve in points.items()
    ]
    charts.plot(series, charts.axis("Step"), charts.axis(""), "Curves of the trials", 380, legend={"show": False})


def _models() -> None:
    stored = {one.id: one for one in models.list_models()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = widgets.choose("Model", stored, lambda x: f"{x.id} · {when(x.created_at) or 'shipped'}", "model")
        _default_button(model, "this")
        # A double click's second half finds another button, or comes too soon after the first.
        current = [one.id for one in stored.values() if one.default and one.kind == model.kind]
        back = st.button("Back to the previous default", f"back from {current}", icon=":material/undo:")
    if back and time.monotonic() > st.session_state.get("went back", 0) + DOUBLE_CLICK_SECONDS:
        with attempt():
            st.session_state["went back"] = time.monotonic()
            models.use_previous_model(model.kind)
            redraw(f"The previous {model.kind} model is the default again.")
    rows = [
        {"Model": x.id, "Default": x.default, "Kind": x.kind, "Network": x.network}
        | {"Precision": x.metrics.get("precision"), "EO": x.metrics.get("eo"), "Made": when(x.created_at) or "shipped"}
        for x in stored.values()
    ]
    with st.card(
        "Models", caption="Each was scored on its own run's held-out photos, so scores across runs may not compare."
    ):
        widgets.table("models", rows)
