"""The kinds of chart that the pages share, on ECharts, which Streamlit bundles and which draws names as plain text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import streamlit as st

Options = dict[str, Any]
BLUE, ORANGE, GREEN, RED, GREY = "#1f5fbf", "#c2570c", "#17794b", "#b42318", "#8a96a3"
PALETTE = (BLUE, ORANGE, GREEN, "#7a3fb0", "#0e8a99", RED, "#8a6d00", "#44546a", "#b83280")
INTERVAL_ROW = 44


class Interval(NamedTuple):
    value: float
    low: float | None
    high: float | None
    colour: str


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def chart(options: Options, alt: str, height: int = 320) -> None:
    saving = {"saveAsImage": {"name": alt, "title": "Save as a picture"}}
    common = {"animation": False, "toolbox": {"feature": saving, "itemSize": 12, "top": -14, "right": -14}}
    st.echarts_chart(common | options, height=height, renderer="svg", alt=alt)


def plot(series: Sequence[Options], x: Options, y: Options, alt: str, height: int = 320, **more: Any) -> None:
    options = {
        "series": series,
        "xAxis": x,
        "yAxis": y,
        "grid": {"left": 16, "right": 24, "top": 40, "bottom": 8},
        "legend": {"type": "scroll", "top": 0, "left": 0, "width": "92%", "itemWidth": 18, "itemHeight": 11},
        "tooltip": {"trigger": "axis", "valueFormatter": "%.4f"},
    }
    chart(options | more, alt, height)


def axis(name: str, **more: Any) -> Options:
    return {"type": "value", "name": name, "nameLocation": "middle", "nameGap": 28, "scale": True} | more


def share_axis(name: str) -> Options:
    return axis(name, min=0, max=1, axisLabel={"formatter": "percent"})


def line(name: str, points: Sequence[Any], paint: str, dashed: bool = False, **more: Any) -> Options:
    look = {"color": paint, "lineStyle": {"type": "dashed" if dashed else "solid"}, "showSymbol": len(points) <= 12}
    return {"type": "line", "name": name, "data": points, "symbol": "circle", "symbolSize": 6} | look | more


def dots(name: str, points: Sequence[Any], paint: str, size: int = 11, **more: Any) -> Options:
    return {"type": "scatter", "name": name, "data": points, "color": paint, "symbolSize": size} | more


def diagonal() -> Options:
    return line("", [[0, 0], [1, 1]], GREY, dashed=True, showSymbol=False, silent=True, tooltip={"show": False})


def intervals(names: Sequence[str], panels: Mapping[str, Sequence[Interval]], alt: str) -> None:
    """A row for each name and a panel for each figure, from 0 to 1. A name stands above its row, where any fits."""
    options: Options = {"grid": [], "xAxis": [], "yAxis": [], "series": [], "tooltip": {"show": False}}
    width = 99 / len(panels)
    above = {"inside": True, "interval": 0, "margin": 4, "verticalAlign": "bottom", "padding": [0, 0, 9, 0]}
    for at, (title, rows) in enumerate(panels.items()):
        place = {"left": f"{1 + at * width}%", "width": f"{width - 3}%", "top": 50, "bottom": 8}
        labels = above | {"show": at == 0, "color": "#1c2530"}
        options["grid"].append(place | {"outerBoundsMode": "none"})
        options["xAxis"].append(axis(title, min=0, max=1, gridIndex=at, position="top", splitLine={"show": True}))
        options["yAxis"].append(
            {"type": "category", "data": names, "inverse": True, "gridIndex": at, "axisLabel": labels, "z": 3}
        )
        options["series"] += [
            x | {"xAxisIndex": at, "yAxisIndex": at} for row in enumerate(rows) for x in _interval(*row)
        ]
    chart(options, alt, 64 + INTERVAL_ROW * len(names))


def _interval(row: int, one: Interval) -> list[Options]:
    low, high = (one.value, one.value) if one.low is None or one.high is None else (one.low, one.high)
    side, end = ("left", low) if low > 0.2 else ("right", high)
    label = {"show": True, "position": side, "formatter": f"{one.value:.3f}", "color": "#1c2530", "distance": 9}
    return [
        line("", [[low, row], [high, row]], one.colour, symbol="rect", symbolSize=[2, 10]),
        dots("", [[one.value, row]], one.colour, itemStyle={"opacity": 1}),
        dots("", [[end, row]], "transparent", 1, label=label),
    ]
