"""The kinds of chart that most figures are: points on two axes, labelled bars and timelines.

A chart is a Vega-Lite specification. Users' text reaches it only as data or as a title, never as a field name
or an expression.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.axes import Axis, time_ticks
from delicious_assets.views.colours import INK, MUTED, RED, colour_encoding, legend_symbols
from delicious_assets.views.exhibits import MIN_POINTS, Chart
from delicious_assets.views.widths import make_labels_unique, truncate_to_width, width

# Vega shows tooltips only at points, so a line gets invisible ones.
HOVER_POINTS = {"type": "circle", "size": 90, "opacity": 0}

# The marks are listed from the bottom layer to the top.
_MARKS: dict[str, dict[str, Any]] = {
    "band": {"type": "area", "opacity": 0.18},
    "faint": {"type": "circle", "size": 16, "opacity": 0.35},
    "line": {"type": "line", "strokeWidth": 2},
    "dashed": {"type": "line", "strokeWidth": 1.5, "strokeDash": [5, 3]},
    "dots": {"type": "circle", "size": 24, "opacity": 0.9},
    "rings": {"type": "point", "size": 80, "strokeWidth": 1.8, "opacity": 1},
}
_FEW_POINTS = 10
# These sizes are in pixels. A bar's label fits a phone, and a timeline's leaves room for the dots.
_LABEL_FONT, _BAR_LABEL, _ROW_LABEL, _LABEL_GAP = 11, 290, 130, 10
_BAR_HEIGHT, _ROW_HEIGHT = 33, 24


def thin_log_points(points: Query, *, cells: int = 20) -> pl.DataFrame:
    """Thin (series, x, y) points for a log-log plot, keeping one of each series per grid cell.

    The grid has `cells` cells per decade. Points that are not positive are dropped.
    """
    return sql(
        f"""SELECT series, unnest(min({{x: x::DOUBLE, y: y::DOUBLE}})) FROM points WHERE x > 0 AND y > 0
        GROUP BY series, round(log10(x) * {cells}), round(log10(y) * {cells}) ORDER BY ALL""",
        points=points,
    ).pl()


def with_series(rows: pl.DataFrame, series: str) -> pl.DataFrame:
    """Add a `series` column that puts all the rows in the series of this name."""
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
    """Return a list of one x-y chart, or an empty list if there are under four distinct x values.

    Each keyword is a kind of mark (band, faint, line, dashed, dots, rings) with its rows: x, y and series,
    low and high for a band, and optionally a `name` to show on hover. The legend shows each series with the
    first mark given for it.
    """
    drawn = {kind: rows for kind in marks if len(rows := _drawable_points(marks[kind], x, y))}
    x_values = [value for rows in drawn.values() for value in rows["x"]]
    y_values = [value for rows in drawn.values() for column in _y_columns(rows) for value in rows[column]]
    # A logarithmic axis around a single value would show nothing but its own ticks.
    if len(set(x_values)) < MIN_POINTS or (y.is_log and len(set(y_values)) == 1):
        return []

    layers = []
    for kind in (kind for kind in _MARKS if kind in drawn):
        # The first series is drawn last, on top.
        rows = drawn[kind].reverse()
        if kind == "band":
            layers.append(layer(rows, _MARKS[kind], y=y.encoding("low", y_values), y2={"field": "high"}))
        else:
            layers += _layers_with_tooltip(rows, kind, _tooltip(rows, x, y))

    kinds: dict[str, str] = {}
    for kind, rows in drawn.items():
        kinds |= {name: kind for name in rows["series"] if name not in kinds}
    colour_channel = colour_encoding(list(kinds), colours)
    if colour_channel["legend"]:
        colour_channel["legend"] |= legend_symbols(list(kinds.values()))
    encoding = {"x": x.encoding("x", x_values), "y": y.encoding("y", y_values), "color": colour_channel}
    return [{"layer": layers, "encoding": encoding, "title": _chart_title(title, subtitle)}]


def bars(rows: pl.DataFrame, x: Axis, *, title: str = "", colours: Mapping[str, str]) -> list[Chart]:
    """Return a list of one horizontal bar chart, or an empty list if there are no rows.

    Each row is a bar: label, value, series, and low and high for its whisker. Labels stand above their bars,
    where no font or screen can clip them.
    """
    if rows.is_empty():
        return []
    rows = rows.with_columns(end=pl.max_horizontal("value", "high", 0), place=pl.int_range(pl.len()))
    longest = x.domain[1] if x.domain else max(rows["end"])
    decimals = 1 if longest >= 3 else 2 if longest >= 0.1 else 3
    # The value is written past the end of its bar.
    scale = {"domain": x.domain or (min([0, *rows["low"]]), 1.2 * longest or 1)}
    axis = {"tickCount": 5, "grid": False}
    x_channel = {"type": "quantitative", "title": x.title, "scale": scale, "axis": axis}
    colour_channel = colour_encoding([name for name in colours if name in rows["series"]], colours)
    if (rows["label"] == rows["series"]).all():
        colour_channel["legend"] = None
    tooltip_titles = {"label": "Bar", "value": x.title, "low": "From", "high": "To"}
    labels = pl.Series(truncate_to_width(label, _BAR_LABEL, _LABEL_FONT) for label in rows["label"])
    layers = [
        layer(
            rows,
            {"type": "bar", "height": 12, "orient": "horizontal"},
            x={"field": "value", "stack": None, **x_channel},
            color=colour_channel,
            tooltip=[hover_field(rows[field], heading) for field, heading in tooltip_titles.items()],
        ),
        layer(rows, {"type": "rule", "color": INK}, x={"field": "low", **x_channel}, x2={"field": "high"}),
        layer(
            rows,
            {"type": "text", "align": "left", "dx": 5},
            x={"field": "end", **x_channel},
            text={"field": "value", "type": "quantitative", "format": f".{decimals}f"},
        ),
        layer(
            rows.select("place", label=labels),
            {"type": "text", "align": "left", "baseline": "bottom", "dy": -7, "color": MUTED},
            x={"value": 0},
            text={"field": "label"},
        ),
    ]
    y_scale = {"domain": [len(rows) - 0.65, -0.65], "nice": False}
    y = {"field": "place", "type": "quantitative", "scale": y_scale, "axis": None}
    return [{"layer": layers, "encoding": {"y": y}, "height": _BAR_HEIGHT * len(rows), "title": title}]


def timeline(rows: pl.DataFrame, *, title: str, what: str, subtitle: str = "") -> Chart:
    """Return a chart with a row of dots over time for each label.

    The rows have label, x in epoch milliseconds, and y, a count of `what` that sets the dot's size.
    """
    names = rows["label"].unique(maintain_order=True).to_list()
    labels = make_labels_unique(truncate_to_width(name, _ROW_LABEL, _LABEL_FONT) for name in names)
    room = max((width(label, _LABEL_FONT) for label in labels), default=0) + _LABEL_GAP
    axis = {"title": None, "ticks": False, "domain": False, "grid": True, "labelPadding": _LABEL_GAP}
    time = {"field": "x", "type": "temporal", "title": "Time, UTC"}
    dots = layer(
        rows.with_columns(pl.col("label").replace(names, labels)),
        {"type": "circle", "color": RED, "opacity": 0.85},
        x=time | {"scale": {"type": "utc", "padding": 10}, "axis": time_ticks(rows["x"])},
        y={"field": "label", "type": "nominal", "axis": axis | {"minExtent": room}},
        size={"field": "y", "type": "quantitative", "scale": {"range": [10, 130]}, "legend": None},
        tooltip=[
            time | {"timeUnit": "utcyearmonthdatehoursminutes"},
            hover_field(rows["y"], what),
        ],
    )
    return {"layer": [dots], "height": _ROW_HEIGHT * len(labels), "title": _chart_title(title, subtitle)}


def layer(rows: pl.DataFrame, mark: Mapping[str, Any], **encoding: Any) -> dict[str, Any]:
    """Return a Vega-Lite layer with the rows as inline data, and their floats rounded to six digits."""
    values = rows.with_columns(cs.float().round_sig_figs(6)).to_dicts()
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def hover_field(values: pl.Series, title: str) -> dict[str, Any]:
    """Return a tooltip's line for a column. Whole numbers are shown in full, and others to three digits."""
    line = {"field": values.name, "title": title}
    if not values.dtype.is_numeric():
        return line
    numbers = values.cast(pl.Float64)
    # The format `g` would write 1,234.5 with an exponent, and `r` a tiny number with all its zeros.
    rounded = ",.3~r" if (numbers.abs() >= 999).any() else ".3~g"
    return line | {"type": "quantitative", "format": ",.0f" if (numbers % 1 == 0).all() else rounded}


def _chart_title(title: str, subtitle: str) -> str | dict[str, str]:
    """Return a Vega-Lite title, with its subtitle if there is one."""
    return {"text": title, "subtitle": subtitle} if subtitle else title


def _layers_with_tooltip(
    rows: pl.DataFrame, kind: str, tooltip: list[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    """Yield the layers for one kind of mark. A line gets an extra layer of points to carry the tooltip."""
    points = _MARKS[kind]
    if points["type"] == "line":
        yield layer(rows, _MARKS[kind])
        is_sparse = kind == "line" and max(rows["series"].unique_counts()) <= _FEW_POINTS
        points = _MARKS["dots"] if is_sparse else HOVER_POINTS
    yield layer(rows, points, tooltip=tooltip)


def _y_columns(rows: pl.DataFrame) -> list[str]:
    """Return the names of the columns on the y axis: `y`, or `low` and `high` for a band."""
    return ["y"] if "y" in rows.columns else ["low", "high"]


def _drawable_points(rows: pl.DataFrame, x: Axis, y: Axis) -> pl.DataFrame:
    """Drop the points that are null, or not positive on a log axis, and the columns that no chart reads."""
    y_columns = _y_columns(rows)
    on_log_axes = (["x"] if x.is_log else []) + (y_columns if y.is_log else [])
    return (
        (rows if "series" in rows.columns else with_series(rows, ""))
        .lazy()
        .drop_nulls(["x", *y_columns])
        .filter(True, *(pl.col(name) > 0 for name in on_log_axes))
        .select(cs.by_name("x", *y_columns, "series", "name", require_all=False))
        .collect()
    )


def _tooltip(rows: pl.DataFrame, x: Axis, y: Axis) -> list[dict[str, Any]]:
    """Return the Vega-Lite tooltip of a point: its name or series if it has one, and then x and y."""
    month = {"field": "x", "title": x.title, "type": "temporal", "timeUnit": "utcyearmonth"}
    coordinates = [month if x.is_month else hover_field(rows["x"], x.title), hover_field(rows["y"], y.title)]
    if "name" in rows.columns:
        return [{"field": "name", "title": "What"}, *coordinates]
    return [{"field": "series", "title": "Series"}, *coordinates] if rows["series"][0] else coordinates
