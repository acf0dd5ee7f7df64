"""Charts that several pages share: posts over time, and a network whose nodes are links."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views import pictures
from delicious_assets.views.addresses import Subject, address
from delicious_assets.views.charts import layer, named
from delicious_assets.views.colours import AMBER, BLUE, INK, colour, symbols
from delicious_assets.views.exhibits import FEWEST_POINTS, Chart

# Each grain: the longest span that it is used for, Polars' name for it, and how it is written.
_GRAINS = {
    "hour": (timedelta(days=5), "1h", "%Y-%m-%d %H:00"),
    "day": (timedelta(days=190), "1d", "%Y-%m-%d"),
    "month": (timedelta.max, "1mo", "%Y-%m"),
}
# Every time zone is a whole number of quarter hours from UTC.
_QUARTER_MS = 900_000
_BURST = "With a burst"
_HEIGHT, _MARGIN = 170, 30
# The length of a tie to the middle of a network, beside 1 for the others.
_SPOKE, _FEW_SPOKES = 2.2, 8
# A node's room, as shares of the picture's width and height.
_ROOM, _PUSHES = np.array([0.17, 0.105]), 25


def over_time(
    posts: Query, study_totals: Query, *, to_the_end: bool = False, is_monthly: bool = False
) -> pl.DataFrame:
    """period, posts: in the study's time zone, from the first post to the last, or to the study's last."""
    end, zone = study_totals.pl().select("last_post_at", "time_zone").row(0)
    quarters = sql(
        f"""SELECT floor(epoch_ms(posted_at) / {_QUARTER_MS})::BIGINT AS at, count(*) AS posts
            FROM t GROUP BY ALL""",
        t=posts,
    ).pl()
    if quarters.is_empty():
        return pl.DataFrame(schema={"period": pl.String, "posts": pl.Int64})
    times = (quarters["at"] * _QUARTER_MS).cast(pl.Datetime("ms", "UTC")).dt.cast_time_unit("us")
    ends = pl.Series([times.min(), end if to_the_end else times.max()], dtype=times.dtype)
    times, ends = (at.dt.convert_time_zone(zone).dt.replace_time_zone(None) for at in (times, ends))
    span = timedelta.max if is_monthly else ends[1] - ends[0]
    _, step, form = next(grain for grain in _GRAINS.values() if span <= grain[0])
    counts = quarters.group_by(at=times.dt.truncate(step)).agg(pl.col("posts").sum())
    first, last = ends.dt.truncate(step)
    periods = pl.datetime_range(first, last, step, time_unit="us", eager=True).to_frame("at")
    return periods.join(counts, on="at", how="left", maintain_order="left").select(
        period=pl.col("at").dt.strftime(form), posts=pl.col("posts").fill_null(0)
    )


def history(
    rows: pl.DataFrame, what: str = "Posts", *, usual: str = "", bursts: Collection[tuple[str, str]] = ()
) -> list[Chart]:
    """A bar for each of `over_time`'s rows.

    usual: the name of a line through the column `usual`.
    bursts: the first and last period of each, of any grain. The bars that they touch stand out.
    """
    if len(rows) < FEWEST_POINTS or (rows["posts"] > 0).sum() < 2:
        return []
    grain, spans = _grain(rows["period"][0]), [(_span(first)[0], _span(last)[1]) for first, last in bursts]
    ends = list(map(_span, rows["period"]))
    bars = rows.hstack(pl.DataFrame(ends, ["x", "x2"], orient="row")).with_columns(
        series=pl.Series(
            _BURST if any(a < end and start < b for a, b in spans) else what for start, end in ends
        )
    )
    x: Chart = {"field": "x", "type": "temporal", "title": None, "axis": {"grid": False, "tickCount": 6}}
    x["scale"] = {"type": "utc"}
    y: Chart = {"type": "quantitative", "title": f"{what} {'an' if grain == 'hour' else 'a'} {grain}"}
    y["axis"] = {"tickCount": min(4, max(rows["posts"])), "format": ",d"}
    hover = [
        {"field": "period", "title": grain.capitalize()},
        {"field": "posts", "title": what, "format": ","},
    ]
    layers = [
        layer(
            bars.filter((pl.col("posts") > 0) | (pl.col("x") == ends[-1][0])),
            {"type": "rect", "stroke": "white", "strokeWidth": 1 if len(rows) < 70 else 0},
            x=x,
            x2={"field": "x2"},
            y=y | {"field": "posts"},
            y2={"datum": 0},
            tooltip=hover,
        )
    ]
    series = {what: BLUE} | ({_BURST: AMBER} if spans else {}) | ({usual: INK} if usual else {})
    if usual:
        line = named(bars.with_columns(x=(pl.col("x") + pl.col("x2")) // 2), usual)
        mark = {"type": "line", "strokeWidth": 1.5, "strokeDash": [5, 3]}
        layers.append(layer(line, mark, x=x, y=y | {"field": "usual"}))
    shades = colour(list(series), series)
    if usual:
        shades["legend"] |= symbols(["dots", "dashed"])
    return [{"layer": layers, "encoding": {"color": shades}, "height": _HEIGHT}]


def network(
    subject: Subject,
    nodes: pl.DataFrame,
    ties: pl.DataFrame,
    *,
    hover: Mapping[str, str],
    has_hub: bool = False,
) -> list[Chart]:
    """Nodes (name, posts, series), those that most need a label first, and their ties (a, b).

    has_hub: the first node is tied to all, and is ringed. Lines to it are drawn only if there are few.
    """
    if len(nodes) < 2:
        return []
    places = {name: place for place, name in enumerate(nodes["name"])}
    edges = sorted({(*sorted((places[a], places[b])),) for a, b in ties.rows() if {a, b} <= places.keys()})
    spokes = [(0, place) for place in range(1, len(nodes))] if has_hub else []
    import igraph

    graph = igraph.Graph(n=len(nodes), edges=edges + spokes)
    # Unlike most layouts it draws no random numbers, whose generator all threads would share.
    layout = np.array(graph.layout_kamada_kawai(weights=[1] * len(edges) + [_SPOKE] * len(spokes)).coords)
    reach = np.maximum(np.ptp(layout, axis=0), 0.3 * np.ptp(layout) + 1e-9)
    centred = _apart((layout - (layout.min(axis=0) + layout.max(axis=0)) / 2) / reach)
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
        marks["encoding"]["tooltip"] = [{"field": field, "title": title} for field, title in titles.items()]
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


def _apart(places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Places within half a unit of the origin, pushed apart until each has room for a label."""
    for _ in range(_PUSHES):
        offsets = (places[:, None] - places) / _ROOM
        distances = np.linalg.norm(offsets, axis=2, keepdims=True)
        pushes = offsets * np.maximum(1 - distances, 0) / (distances + 1e-9)
        places = np.clip(places + 0.4 * _ROOM * pushes.sum(axis=1), -0.5, 0.5)
    return places


def _grain(period: str) -> str:
    return {7: "month", 10: "day"}.get(len(period), "hour")


def _span(period: str) -> tuple[int, int]:
    """Its start and its end on the study's clock, as if that were UTC, in epoch milliseconds."""
    start = datetime.fromisoformat(period + "0000-01-01 00:00Z"[len(period) :])
    end = start + relativedelta(**{f"{_grain(period)}s": 1})  # type: ignore[arg-type]
    return round(1000 * start.timestamp()), round(1000 * end.timestamp())
