"""Charts that several pages share: posts over time, and a network whose nodes are links."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views import pictures
from delicious_assets.views.addresses import Subject, address
from delicious_assets.views.axes import time_ticks
from delicious_assets.views.charts import HOVER_POINTS, hover_field, layer, with_series
from delicious_assets.views.colours import AMBER, BLUE, GREEN, INK, PINK, SKY, colour_encoding, legend_symbols
from delicious_assets.views.exhibits import MIN_POINTS, Chart
from delicious_assets.views.table_view import period_address
from delicious_assets.views.widths import make_labels_unique
from delicious_assets.views.words import isolate_bidi

# Each resolution has the longest time span that it is used for, its name in Polars, and its format.
_RESOLUTIONS = {
    "hour": (timedelta(days=5), "1h", "%Y-%m-%d %H:00"),
    "day": (timedelta(days=190), "1d", "%Y-%m-%d"),
    "month": (timedelta.max, "1mo", "%Y-%m"),
}
# Every time zone is a whole number of quarter hours from UTC.
_QUARTER_MS = 900_000
# A bar that several kinds overlap takes the first.
_SURGES = {
    "passing": ("With a burst", AMBER),
    "debut": ("Debut", GREEN),
    "lasting": ("Start of a lasting rise", PINK),
    "too_early": ("Surge, too early to say", SKY),
}
_HEIGHT, _LINES_HEIGHT, _MARGIN = 170, 320, 30
# A spoke is a tie to the hub. Other ties have length 1.
_SPOKE_LENGTH, _FEW_SPOKES = 2.2, 8
# A node's room is given as fractions of the picture's width and height.
_NODE_ROOM, _PUSH_ROUNDS = np.array([0.17, 0.105]), 25


def is_shown_by_month(span: timedelta) -> bool:
    """Tell whether a time span is too long for a chart of its days."""
    return span > _RESOLUTIONS["day"][0]


def posts_over_time(
    posts: Query,
    study_span: Query,
    *,
    to_the_end: bool = False,
    is_monthly: bool = False,
    between: tuple[datetime, datetime] | None = None,
) -> pl.DataFrame:
    """Count posts per hour, day or month in the study's time zone, and return (period, posts).

    The length of a period depends on the time span, unless `is_monthly`. The periods run without gaps from
    the first post to the last, or with `to_the_end` to the study's last post, or else `between` two instants.
    """
    end, zone = study_span.pl().select("last_post_at", "time_zone").row(0)
    quarters = sql(
        f"""SELECT floor(epoch_ms(posted_at) / {_QUARTER_MS})::BIGINT AS at, count(*) AS posts
            FROM t GROUP BY ALL""",
        t=posts,
    ).pl()
    if quarters.is_empty():
        return pl.DataFrame(schema={"period": pl.String, "posts": pl.Int64})
    times = (quarters["at"] * _QUARTER_MS).cast(pl.Datetime("ms", "UTC")).dt.cast_time_unit("us")
    ends = pl.Series(between or [times.min(), end if to_the_end else times.max()], dtype=times.dtype)
    span = timedelta.max if is_monthly else ends[1] - ends[0]
    times, ends = (at.dt.convert_time_zone(zone).dt.replace_time_zone(None) for at in (times, ends))
    _, step, time_format = next(resolution for resolution in _RESOLUTIONS.values() if span <= resolution[0])
    counts = quarters.group_by(at=times.dt.truncate(step)).agg(pl.col("posts").sum())
    first, last = ends.dt.truncate(step)
    periods = pl.datetime_range(first, last, step, time_unit="us", eager=True).to_frame("at")
    return periods.join(counts, on="at", how="left", maintain_order="left").select(
        period=pl.col("at").dt.strftime(time_format), posts=pl.col("posts").fill_null(0)
    )


def history_chart(
    rows: pl.DataFrame, what: str = "Posts", *, usual: str = "", bursts: Collection[tuple[str, str, str]] = ()
) -> list[Chart]:
    """Return a bar chart of the counts from `posts_over_time`, or none if there are too few periods.

    `usual` names a dashed line through the column `usual`. `bursts` holds the first period, last period and
    kind of each burst, at any resolution, and the bars that overlap one take its kind's colour. Each bar
    links to its period's page.
    """
    if len(rows) < MIN_POINTS or (rows["posts"] > 0).sum() < 2:
        return []
    unit, burst_bounds = (
        _period_unit(rows["period"][0]),
        [
            (_period_bounds(first)[0], _period_bounds(last)[1], label)
            for kind, (label, _) in _SURGES.items()
            for first, last, own_kind in bursts
            if own_kind == kind
        ],
    )
    bounds = list(map(_period_bounds, rows["period"]))
    bars = rows.hstack(pl.DataFrame(bounds, ["x", "x2"], orient="row")).with_columns(
        series=pl.Series(
            next((label for a, b, label in burst_bounds if a < end and start < b), what)
            for start, end in bounds
        ),
        href=pl.Series(map(period_address, rows["period"])),
    )
    x = _time_axis([bounds[0][0], bounds[-1][1]])
    y: Chart = {"type": "quantitative", "title": f"{what} {'an' if unit == 'hour' else 'a'} {unit}"}
    y["axis"] = {"tickCount": min(4, max(rows["posts"])), "format": ",d"}
    hover = [
        {"field": "period", "title": unit.capitalize()},
        {"field": "posts", "title": what, "format": ","},
    ]
    layers = [
        layer(
            bars.filter((pl.col("posts") > 0) | (pl.col("x") == bounds[-1][0])),
            {"type": "rect", "stroke": "white", "strokeWidth": 1 if len(rows) < 70 else 0},
            x=x,
            x2={"field": "x2"},
            y=y | {"field": "posts"},
            y2={"datum": 0},
            tooltip=hover,
        )
    ]
    surges = {label: colour for label, colour in _SURGES.values() if label in bars["series"]}
    series = {what: BLUE} | surges | ({usual: INK} if usual else {})
    if usual:
        line = with_series(bars.drop("href").with_columns(x=(pl.col("x") + pl.col("x2")) // 2), usual)
        mark = {"type": "line", "strokeWidth": 1.5, "strokeDash": [5, 3]}
        layers.append(layer(line, mark, x=x, y=y | {"field": "usual"}))
    colours = colour_encoding(list(series), series)
    if usual:
        colours["legend"] |= legend_symbols(["dots", "dashed"])
    return [{"layer": layers, "encoding": {"color": colours}, "height": _HEIGHT}]


def lines_chart(points: pl.DataFrame, names: Sequence[str], what: str, *, number_format: str) -> list[Chart]:
    """Return a chart with a line over time for each of `names`, or none if there are no points.

    `points` has period, series and y, where a null leaves a gap. Each point links to its period's page.
    """
    if points.is_empty():
        return []
    unit, labels = _period_unit(points["period"][0]), make_labels_unique(isolate_bidi(n, 30) for n in names)
    lines = points.with_columns(
        pl.col("series").replace(names, labels), x=pl.Series(_period_bounds(p)[0] for p in points["period"])
    )
    dots = lines.with_columns(href=pl.Series(map(period_address, points["period"]))).drop_nulls("y")
    hover = [
        {"field": "series", "title": "Tag"},
        {"field": "period", "title": unit.capitalize()},
        {"field": "y", "type": "quantitative", "title": what, "format": number_format},
    ]
    # A point with a gap on both sides is part of no line.
    has_gaps = len(dots) < len(lines) or points["period"].n_unique() < MIN_POINTS
    layers = [
        layer(lines, {"type": "line", "strokeWidth": 1.8}),
        layer(dots, {"type": "circle", "size": 24} if has_gaps else HOVER_POINTS, tooltip=hover),
    ]
    y: Chart = {"field": "y", "type": "quantitative", "title": f"{what} in each {unit}"}
    y["axis"] = {"tickCount": 5, "format": number_format, "tickMinStep": int(points["y"].dtype.is_integer())}
    encoding = {"x": _time_axis(lines["x"]), "y": y, "color": colour_encoding(labels)}
    return [{"layer": layers, "encoding": encoding, "height": _LINES_HEIGHT}]


def network_chart(
    subject: Subject,
    nodes: pl.DataFrame,
    ties: pl.DataFrame,
    *,
    hover: Mapping[str, str],
    has_hub: bool = False,
) -> list[Chart]:
    """Lay out a network by Kamada-Kawai, and return it as a chart whose nodes link to their pages.

    `nodes` has (name, posts, series), with those that most need a label first, and `ties` has (a, b). With
    `has_hub`, the first node is tied to all others and is outlined, and its ties are drawn only if they are
    few. A single node gives no chart.
    """
    if len(nodes) < 2:
        return []
    index_of = {name: index for index, name in enumerate(nodes["name"])}
    edges = sorted(
        {(*sorted((index_of[a], index_of[b])),) for a, b in ties.rows() if {a, b} <= index_of.keys()}
    )
    spokes = [(0, index) for index in range(1, len(nodes))] if has_hub else []
    import igraph

    graph = igraph.Graph(n=len(nodes), edges=edges + spokes)
    # Unlike most layouts it draws no random numbers, whose generator all threads would share.
    layout = np.array(
        graph.layout_kamada_kawai(weights=[1] * len(edges) + [_SPOKE_LENGTH] * len(spokes)).coords
    )
    extent = np.maximum(np.ptp(layout, axis=0), 0.3 * np.ptp(layout) + 1e-9)
    centred = _push_apart((layout - (layout.min(axis=0) + layout.max(axis=0)) / 2) / extent)
    # Few nodes take only the top of the picture, and the rest is cut off.
    filled = min(1, len(nodes) / 25) ** 0.75
    layout = np.array([0.5, 1 - filled / 2]) + centred * [filled**0.5, filled]
    ends = layout[np.array(edges + (spokes if len(spokes) <= _FEW_SPOKES else []), int)].reshape(-1, 4)
    dots = nodes.rename({"name": "tag"}).with_columns(
        x=layout[:, 0], y=layout[:, 1], href=pl.Series(address(subject, name) for name in nodes["name"])
    )
    chart = pictures.neighbourhood(
        dots, pl.DataFrame(ends, ["x_a", "y_a", "x_b", "y_b"], orient="row"), title=""
    )
    _, circles, labels = chart["layer"]
    titles = {"tag": subject.capitalize(), **hover}
    for marks in (circles, labels):
        marks["encoding"]["tooltip"] = [hover_field(dots[field], title) for field, title in titles.items()]
    if nodes["series"].n_unique() == 1:
        circles["encoding"]["color"]["legend"] = None
    if has_hub:
        circles["encoding"]["stroke"] = {
            "condition": {"test": "datum.is_hub", "value": INK},
            "value": "white",
        }
        circles["data"]["values"][0]["is_hub"] = True
    lowest = max(dot["y"] for dot in circles["data"]["values"])
    return [chart | {"height": min(chart["height"], round(lowest) + _MARGIN)}]


def _push_apart(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Push points apart until each has room for a label, keeping them within 0.5 of the origin."""
    for _ in range(_PUSH_ROUNDS):
        offsets = (points[:, None] - points) / _NODE_ROOM
        distances = np.linalg.norm(offsets, axis=2, keepdims=True)
        pushes = offsets * np.maximum(1 - distances, 0) / (distances + 1e-9)
        points = np.clip(points + 0.4 * _NODE_ROOM * pushes.sum(axis=1), -0.5, 0.5)
    return points


def _time_axis(epoch_ms: Iterable[int]) -> Chart:
    """Return the encoding of `x` for a chart that spans these instants."""
    # Local times are given to Vega as if they were UTC, so that the reader's own time zone changes nothing.
    return {
        "field": "x",
        "type": "temporal",
        "title": None,
        "axis": time_ticks(epoch_ms),
        "scale": {"type": "utc"},
    }


def _period_unit(period: str) -> str:
    """Return "month", "day" or "hour", according to how a period is written."""
    return {7: "month", 10: "day"}.get(len(period), "hour")


def _period_bounds(period: str) -> tuple[int, int]:
    """Return a period's start and end in epoch milliseconds, reading the study's local time as UTC."""
    start = datetime.fromisoformat(period + "0000-01-01 00:00Z"[len(period) :])
    end = start + relativedelta(**{f"{_period_unit(period)}s": 1})  # type: ignore[arg-type]
    return round(1000 * start.timestamp()), round(1000 * end.timestamp())
