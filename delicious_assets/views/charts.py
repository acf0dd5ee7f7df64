"""The kinds of chart that most figures are: points on two axes, labelled bars and timelines.

A chart is a Vega-Lite specification. Users' text reaches it only as data or as a title, never as a field name
or an expression.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.axes import Axis
from delicious_assets.views.colours import INK, MUTED, RED, colour, symbols
from delicious_assets.views.exhibits import FEWEST_POINTS, Chart
from delicious_assets.views.widths import distinct, fitted, width

# A line shows its values only at points. Unseen ones catch the pointer.
HOVER_POINTS = {"type": "circle", "size": 90, "opacity": 0}

# From the bottom layer to the top.
_MARKS: dict[str, dict[str, Any]] = {
    "band": {"type": "area", "opacity": 0.18},
    "faint": {"type": "circle", "size": 16, "opacity": 0.35},
    "line": {"type": "line", "strokeWidth": 2},
    "dashed": {"type": "line", "strokeWidth": 1.5, "strokeDash": [5, 3]},
    "dots": {"type": "circle", "size": 24, "opacity": 0.9},
    "rings": {"type": "point", "size": 80, "strokeWidth": 1.8, "opacity": 1},
}
_FEW_POINTS = 10
# In pixels. A bar's label fits a phone, and a timeline's leaves room for the dots.
_LABEL_FONT, _BAR_LABEL, _ROW_LABEL, _LABEL_GAP = 11, 290, 130, 10
_BAR_HEIGHT, _ROW_HEIGHT = 33, 24


def thinned(points: Query, *, cells: int = 20) -> pl.DataFrame:
    """Of each series' (x, y) points, one in each cell of a logarithmic grid of `cells` a decade."""
    return sql(
        f"""SELECT series, unnest(min({{x: x::DOUBLE, y: y::DOUBLE}})) FROM points WHERE x > 0 AND y > 0
        GROUP BY series, round(log10(x) * {cells}), round(log10(y) * {cells}) ORDER BY ALL""",
        points=points,
    ).pl()


def named(rows: pl.DataFrame, series: str) -> pl.DataFrame:
    return rows.with_columns(series=pl.lit(series))


def plot(
    x: Axis,
    y: Axis,
    *,
    title: str = "",
    subtitle: str = "",
    colours: Mapping[str, str] | None = None,
    **marks: pl.DataFrame,
) -> list[Chart]:
    """One panel, or none if there is too little to draw: under four places along x.

    Each keyword is a kind of mark (band, faint, line, dashed, dots, rings) and its rows: x, y and series,
    with low and high for a band, and perhaps a `name` to show on hover. A series stands in the legend with
    the first mark given for it.
    """
    drawn = {kind: rows for kind in marks if len(rows := _drawable(marks[kind], x, y))}
    across = [value for rows in drawn.values() for value in rows["x"]]
    heights = [value for rows in drawn.values() for column in _heights(rows) for value in rows[column]]
    # A logarithmic axis around a single value would show nothing but its own ticks.
    if len(set(across)) < FEWEST_POINTS or (y.is_log and len(set(heights)) == 1):
        return []

    layers = []
    for kind in (kind for kind in _MARKS if kind in drawn):
        # The first series is drawn last, on top.
        rows = drawn[kind].reverse()
        if kind == "band":
            layers.append(layer(rows, _MARKS[kind], y=y.encoding("low", heights), y2={"field": "high"}))
        else:
            layers += _with_hover(rows, kind, _tooltip(rows, x, y))

    kinds: dict[str, str] = {}
    for kind, rows in drawn.items():
        kinds |= {name: kind for name in rows["series"] if name not in kinds}
    shades = colour(list(kinds), colours)
    if shades["legend"]:
        shades["legend"] |= symbols(list(kinds.values()))
    encoding = {"x": x.encoding("x", across), "y": y.encoding("y", heights), "color": shades}
    return [{"layer": layers, "encoding": encoding, "title": _heading(title, subtitle)}]


def bars(rows: pl.DataFrame, x: Axis, *, title: str = "", colours: Mapping[str, str]) -> list[Chart]:
    """One panel with a bar for each row: label, value, series, and low and high for a whisker.

    Labels stand above their bars, where no font or screen can clip them.
    """
    if rows.is_empty():
        return []
    rows = rows.with_columns(end=pl.max_horizontal("value", "high", 0), place=pl.int_range(pl.len()))
    longest = x.domain[1] if x.domain else max(rows["end"])
    decimals = 1 if longest >= 3 else 2 if longest >= 0.1 else 3
    # The value is written past the end of its bar.
    scale = {"domain": x.domain or (min([0, *rows["low"]]), 1.2 * longest or 1)}
    axis = {"tickCount": 5, "grid": False}
    along = {"type": "quantitative", "title": x.title, "scale": scale, "axis": axis}
    shades = colour([name for name in colours if name in rows["series"]], colours)
    if (rows["label"] == rows["series"]).all():
        shades["legend"] = None
    shown = {"label": "Bar", "value": x.title, "low": "From", "high": "To"}
    labels = pl.Series(fitted(label, _BAR_LABEL, _LABEL_FONT) for label in rows["label"])
    layers = [
        layer(
            rows,
            {"type": "bar", "height": 12, "orient": "horizontal"},
            x={"field": "value", "stack": None, **along},
            color=shades,
            tooltip=[{"field": field, "title": heading} for field, heading in shown.items()],
        ),
        layer(rows, {"type": "rule", "color": INK}, x={"field": "low", **along}, x2={"field": "high"}),
        layer(
            rows,
            {"type": "text", "align": "left", "dx": 5},
            x={"field": "end", **along},
            text={"field": "value", "type": "quantitative", "format": f".{decimals}f"},
        ),
        layer(
            rows.select("place", label=labels),
            {"type": "text", "align": "left", "baseline": "bottom", "dy": -7, "color": MUTED},
            x={"value": 0},
            text={"field": "label"},
        ),
    ]
    downward = {"domain": [len(rows) - 0.65, -0.65], "nice": False}
    y = {"field": "place", "type": "quantitative", "scale": downward, "axis": None}
    return [{"layer": layers, "encoding": {"y": y}, "height": _BAR_HEIGHT * len(rows), "title": title}]


def timeline(rows: pl.DataFrame, *, title: str, what: str, subtitle: str = "") -> Chart:
    """A line of dots for each label: x is in epoch milliseconds, and a dot's size is a count y of `what`."""
    names = rows["label"].unique(maintain_order=True).to_list()
    labels = distinct(fitted(name, _ROW_LABEL, _LABEL_FONT) for name in names)
    room = max((width(label, _LABEL_FONT) for label in labels), default=0) + _LABEL_GAP
    axis = {"title": None, "ticks": False, "domain": False, "grid": True, "labelPadding": _LABEL_GAP}
    time = {"field": "x", "type": "temporal", "title": "Time, UTC"}
    dots = layer(
        rows.with_columns(pl.col("label").replace(names, labels)),
        {"type": "circle", "color": RED, "opacity": 0.85},
        x=time | {"scale": {"type": "utc", "padding": 10}, "axis": {"tickCount": 5, "grid": False}},
        y={"field": "label", "type": "nominal", "axis": axis | {"minExtent": room}},
        size={"field": "y", "type": "quantitative", "scale": {"range": [10, 130]}, "legend": None},
        tooltip=[
            time | {"timeUnit": "utcyearmonthdatehoursminutes"},
            {"field": "y", "type": "quantitative", "title": what},
        ],
    )
    return {"layer": [dots], "height": _ROW_HEIGHT * len(labels), "title": _heading(title, subtitle)}


def layer(rows: pl.DataFrame, mark: Mapping[str, Any], **encoding: Any) -> dict[str, Any]:
    values = rows.with_columns(cs.float().round_sig_figs(6)).to_dicts()
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def _heading(title: str, subtitle: str) -> str | dict[str, str]:
    return {"text": title, "subtitle": subtitle} if subtitle else title


def _with_hover(rows: pl.DataFrame, kind: str, tooltip: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    points = _MARKS[kind]
    if points["type"] == "line":
        yield layer(rows, _MARKS[kind])
        is_sparse = kind == "line" and max(rows["series"].unique_counts()) <= _FEW_POINTS
        points = _MARKS["dots"] if is_sparse else HOVER_POINTS
    yield layer(rows, points, tooltip=tooltip)


def _heights(rows: pl.DataFrame) -> list[str]:
    return ["y"] if "y" in rows.columns else ["low", "high"]


def _drawable(rows: pl.DataFrame, x: Axis, y: Axis) -> pl.DataFrame:
    """The points that the axes can show, in the columns that a chart reads."""
    heights = _heights(rows)
    on_log_axes = (["x"] if x.is_log else []) + (heights if y.is_log else [])
    return (
        (rows if "series" in rows.columns else named(rows, ""))
        .lazy()
        .drop_nulls(["x", *heights])
        .filter(True, *(pl.col(name) > 0 for name in on_log_axes))
        .select(cs.by_name("x", *heights, "series", "name", require_all=False))
        .collect()
    )


def _tooltip(rows: pl.DataFrame, x: Axis, y: Axis) -> list[dict[str, Any]]:
    number = {"type": "quantitative", "format": ",.6~g"}
    month = {"type": "temporal", "timeUnit": "utcyearmonth"}
    place = [
        {"field": "x", "title": x.title, **(month if x.is_month else number)},
        {"field": "y", "title": y.title, **number},
    ]
    if "name" in rows.columns:
        return [{"field": "name", "title": "What"}, *place]
    return [{"field": "series", "title": "Series"}, *place] if rows["series"][0] else place
