"""The kinds of chart that most figures are: points on two axes, labelled bars and timelines.

A chart is a Vega-Lite specification. Users' text reaches it only as data or as a title, never as a field name
or an expression.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
import polars.selectors as cs

from delicious_assets.engine import Query, sql
from delicious_assets.report.exhibits import Chart

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
PALETTE = BLUE, RED, GREEN, PINK, AMBER, SKY, INK = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#22272e",
)  # fmt: skip
GREY = "#8c939d"

_MARKS: dict[str, dict[str, Any]] = {
    "band": {"type": "area", "opacity": 0.18},
    "faint": {"type": "circle", "size": 16, "opacity": 0.35},
    "line": {"type": "line", "strokeWidth": 2},
    "dashed": {"type": "line", "strokeWidth": 1.5, "strokeDash": [5, 3]},
    "dots": {"type": "circle", "size": 24, "opacity": 0.9},
    "rings": {"type": "point", "size": 80, "strokeWidth": 1.8, "opacity": 1},
}
_LOG_LABEL = "format(datum.value, datum.value >= 1000 ? '~s' : datum.value < 0.001 ? '.0e' : '~g')"
_LABELS = {"title": None, "ticks": False, "domain": False, "labelLimit": 190, "labelPadding": 10}
_DOT = "M-.4,0a.4,.4 0 1,0 .8,0a.4,.4 0 1,0 -.8,0"
_LEGEND_LETTERS = 50
_FEW_POINTS = 10


@dataclass(frozen=True)
class Axis:
    title: str
    is_log: bool = False
    is_month: bool = False
    is_whole: bool = False
    domain: tuple[float, float] | None = None


def log(title: str) -> Axis:
    return Axis(title, is_log=True)


def thinned(points: Query, *, cells: int = 20) -> pl.DataFrame:
    """One of the (x, y) points in each cell of a logarithmic grid of `cells` a decade: the same picture."""
    return sql(
        f"""SELECT unnest(min({{x: x::DOUBLE, y: y::DOUBLE}})) FROM points WHERE x > 0 AND y > 0
        GROUP BY round(log10(x) * {cells}), round(log10(y) * {cells}) ORDER BY ALL""",
        points=points,
    ).pl()


def named(rows: pl.DataFrame, series: str) -> pl.DataFrame:
    return rows.with_columns(series=pl.lit(series))


def plot(
    x: Axis,
    y: Axis,
    *,
    title: str | list[str] = "",
    colours: Mapping[str, str] | None = None,
    has_legend: bool = True,
    **marks: pl.DataFrame,
) -> list[Chart]:
    """One panel, or none if there is nothing to draw.

    Each keyword is a kind of mark (band, faint, line, dashed, dots, rings) and its rows: x, y and series,
    with low and high for a band, and perhaps a `name` to show on hover. A series takes its colour from
    `colours`, or else the next free one.
    """
    drawn = {kind: rows for kind in marks if len(rows := _drawable(marks[kind], x, y))}
    # Logarithmic axes around a single value would show nothing but their own ticks.
    if len({value for rows in drawn.values() for value in rows["x"]}) < (2 if x.is_log else 1):
        return []
    layers = []
    for kind in filter(drawn.__contains__, _MARKS):
        # The first series is drawn last, on top.
        rows, mark = drawn[kind].reverse(), _MARKS[kind]
        if kind == "band":
            layers.append(layer(rows, mark, y=_position("low", y, drawn), y2={"field": "high"}))
            continue
        if mark["type"] == "line":
            # A line shows a value only at its points, which are hidden unless it has few.
            is_seen = kind == "line" and rows.group_by("series").len()["len"].le(_FEW_POINTS).all()
            layers.append(layer(rows, mark))
            mark = {"type": "circle", "size": 24 if is_seen else 90, "opacity": int(is_seen)}
        layers.append(layer(rows, mark, tooltip=_tooltip(rows, x, y)))
    series = list(dict.fromkeys(name for rows in drawn.values() for name in rows["series"]))
    shades = colour(series, colours, has_legend=has_legend)
    if shades["legend"]:
        shades["legend"] |= _symbols(series, drawn)
    encoding = {"x": _position("x", x, drawn), "y": _position("y", y, drawn), "color": shades}
    return [{"layer": layers, "encoding": encoding, "title": title}]


def bars(
    rows: pl.DataFrame, x: Axis, *, title: str = "", colours: Mapping[str, str], has_legend: bool = True
) -> list[Chart]:
    """One panel with a bar for each row: label, value, series, and low and high for a whisker."""
    if rows.is_empty():
        return []
    rows = rows.with_columns(end=pl.max_horizontal("value", "high", 0), place=pl.int_range(pl.len()))
    scale = {"domain": x.domain or (min([0, *rows["low"]]), 1.2 * max(rows["end"]) or 1)}
    along = {"type": "quantitative", "title": x.title, "scale": scale, "axis": {"tickCount": 5}}
    shown = {"value": x.title, "low": "From", "high": "To"}
    tooltip = [{"field": "label", "title": "Bar"}, *({"field": f, "title": t} for f, t in shown.items())]
    series = colour(rows["series"].unique(maintain_order=True).to_list(), colours, has_legend=has_legend)
    if series["legend"]:
        # It starts where the bars do, which on a phone is halfway across.
        series["legend"]["columns"] = 2
    layers = [
        layer(
            rows, {"type": "bar", "height": 14}, x={"field": "value", **along}, color=series, tooltip=tooltip
        ),
        layer(rows, {"type": "rule", "color": INK}, x={"field": "low", **along}, x2={"field": "high"}),
        layer(
            rows,
            {"type": "text", "align": "left", "dx": 5},
            x={"field": "end", **along},
            text={"field": "value", "type": "quantitative", "format": ".2f"},
        ),
    ]
    labels = {"field": "label", "type": "nominal", "sort": {"field": "place", "op": "min"}, "axis": _LABELS}
    return [{"layer": layers, "encoding": {"y": labels}, "height": 24 * len(rows), "title": title}]


def timeline(rows: pl.DataFrame, *, title: str, what: str) -> Chart:
    """A line of dots for each label: x is a month, and a larger dot is a larger count of `what`."""
    month = Axis("Month", is_month=True)
    dots = layer(
        rows,
        {"type": "circle", "color": RED, "opacity": 0.85},
        x=_position("x", month, {"dots": rows}),
        y={"field": "label", "type": "nominal", "axis": _LABELS | {"grid": True}},
        size={"field": "y", "type": "quantitative", "scale": {"range": [10, 130]}, "legend": None},
        tooltip=_tooltip(named(rows, ""), month, Axis(what)),
    )
    return {"layer": [dots], "height": 24 * rows["label"].n_unique(), "title": title}


def layer(rows: pl.DataFrame, mark: Mapping[str, Any], **encoding: Any) -> dict[str, Any]:
    values = rows.with_columns(cs.float().round_sig_figs(6)).to_dicts()
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def colour(
    series: list[str], colours: Mapping[str, str] | None = None, *, has_legend: bool = True
) -> dict[str, Any]:
    """The colour of each `series`, with a legend narrow enough for a phone if there are several."""
    colours = colours or {}
    free = iter([shade for shade in PALETTE if shade not in map(colours.get, series)])
    shades = [colours.get(name) or next(free, GREY) for name in series]
    widths = [len(name) + 5 for name in series]
    columns = len(series) if sum(widths) <= _LEGEND_LETTERS else max(1, _LEGEND_LETTERS // max(widths))
    legend = {"columns": columns} if has_legend and len(series) > 1 else None
    return {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": series, "range": shades},
        "legend": legend,
    }


def _symbols(series: list[str], drawn: Mapping[str, pl.DataFrame]) -> dict[str, Any]:
    """A legend's symbols, each like the mark of its series. They are looked up by place, not by name."""
    kinds = [
        next((kind for kind in ("line", "dashed") if kind in drawn and name in drawn[kind]["series"]), "dots")
        for name in series
    ]
    shapes = [_DOT if kind == "dots" else "stroke" for kind in kinds]
    dashes = [[3, 2] if kind == "dashed" else [] for kind in kinds]
    return {
        "symbolSize": 170,
        "symbolType": {"expr": f"{shapes}[datum.index]"},
        "symbolDash": {"expr": f"{dashes}[datum.index]"},
    }


def _drawable(rows: pl.DataFrame, x: Axis, y: Axis) -> pl.DataFrame:
    heights = ["low", "high"] if "y" not in rows.columns else ["y"]
    positive = ["x"] * x.is_log + heights * y.is_log
    rows = rows.drop_nulls(["x", *heights]).filter(True, *(pl.col(name) > 0 for name in positive))
    rows = rows if "series" in rows.columns else named(rows, "")
    return rows.select(cs.by_name("x", *heights, "series", "name", require_all=False))


def _position(field: str, axis: Axis, drawn: Mapping[str, pl.DataFrame]) -> dict[str, Any]:
    position = {"field": field, "title": axis.title, "type": "quantitative"}
    columns = cs.by_name(*(["x"] if field == "x" else ["y", "low", "high"]), require_all=False)
    values = [value for rows in drawn.values() for column in rows.select(columns) for value in column]
    low, high = axis.domain or (min(values), max(values))
    if axis.is_month:
        return position | _months(str(low), str(high))
    if not axis.is_log:
        steps = {"tickMinStep": 1} if axis.is_whole else {}
        scale = {"domain": axis.domain} if axis.domain else {"zero": field != "x", "nice": field != "x"}
        return position | {"scale": scale, "axis": {"tickCount": 5, **steps}}
    low, high = low / 1.1, high * 1.1
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    multiples = (1,) if high / low > 120 else (1, 2, 5) if high / low > 6 else range(1, 10)
    ticks = [tick for power in powers for m in multiples if low <= (tick := float(f"{m}e{power}")) <= high]
    return position | {
        "scale": {"type": "log", "domain": [low, high], "nice": False},
        "axis": {"values": ticks or [round(math.sqrt(low * high), 6)], "labelExpr": _LOG_LABEL},
    }


def _months(first: str, last: str) -> dict[str, Any]:
    """A time axis with about five ticks, none finer than a month."""
    span = 12 * (int(last[:4]) - int(first[:4])) + int(last[5:]) - int(first[5:])
    if span < 24:
        ticks, form = {"interval": "month", "step": 1 if span < 5 else 3 if span < 12 else 6}, "%b %Y"
    else:
        ticks, form = {"interval": "year", "step": math.ceil(span / 72)}, "%Y"
    axis = {"tickCount": ticks, "format": form, "grid": False, "labelFlush": False}
    return {"type": "temporal", "scale": {"type": "utc", "padding": 10}, "axis": axis}


def _tooltip(rows: pl.DataFrame, x: Axis, y: Axis) -> list[dict[str, Any]]:
    number = {"type": "quantitative", "format": ",.6~g"}
    month = {"type": "temporal", "timeUnit": "utcyearmonth"}
    labels = {"name": "What"} if "name" in rows.columns else {"series": "Series"} if rows["series"][0] else {}
    return [
        *({"field": field, "title": title} for field, title in labels.items()),
        {"field": "x", "title": x.title, **(month if x.is_month else number)},
        {"field": "y", "title": y.title, **number},
    ]
