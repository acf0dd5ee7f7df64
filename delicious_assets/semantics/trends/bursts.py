"""Bursts: the windows in which a tag's users most exceed what its past and the site's activity predict."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.codes import encode
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.months import MonthCache
from delicious_assets.semantics.posts import Array
from delicious_assets.semantics.trends.activity import activity_by_blocks
from delicious_assets.semantics.trends.clock import Calendar
from delicious_assets.semantics.trends.evidence import described_bursts, posts_behind
from delicious_assets.semantics.trends.scan import Scan, tag_uses
from delicious_assets.semantics.trends.settings import TrendSettings
from delicious_assets.semantics.trends.windows import PRIOR_USERS, Scale, compare

_CURVES = 6
_WINDOWS_BEFORE, _WINDOWS_AFTER = 26, 13
_EXPECTED = (pl.col("past") + PRIOR_USERS) * pl.col("high")


class Bursts(Result):
    """As the tables `tag_bursts` and `burst_curves`."""

    bursts: pl.DataFrame
    curves: pl.DataFrame


def find_bursts(
    posts: Rows, monthly_tags: Rows, clock: Calendar, settings: TrendSettings, cache: MonthCache
) -> Bursts:
    site = activity_by_blocks(posts, clock, cache)
    scales = {width: site.scale(width, clock.spans.past // width) for width in clock.widths}
    windows, tests = Scan(posts, monthly_tags, clock, list(scales.values()), settings).windows(cache)
    peaks = _peaks(windows)
    found = (
        peaks.with_columns(expected=_EXPECTED, q_value=q_values(peaks["p_value"].to_numpy(), tests=tests))
        .filter(pl.col("q_value") <= settings.false_discovery_rate)
        .sort("p_value", -pl.col("strength"), "tag", "start")
        .with_row_index("burst", 1)
    )
    start, width = pl.col("start"), pl.col("width")
    found = found.with_columns(first=start, stop=start + width)
    drawn = found.unique("tag", keep="first", maintain_order=True).head(_CURVES)
    drawn = drawn.with_columns(
        first=start - _WINDOWS_BEFORE * width - clock.spans.past, stop=start + (_WINDOWS_AFTER + 1) * width
    )
    behind = posts_behind(posts, clock, pl.concat([found, drawn]), cache)
    note = (
        f"Time is counted in {clock.period}s, and {tests:,} windows were tested: those of each tag while it "
        f"had {settings.min_users} or more users."
    )
    if not tests:
        note = (
            f"No tag had {settings.min_users} users at a time with a past to compare. See trends.min_users."
        )
    curves = _curves(behind, clock, scales, drawn)
    return Bursts(described_bursts(behind, clock, found), curves, notes={"bursts": note})


def _peaks(windows: pl.DataFrame) -> pl.DataFrame:
    """Of each tag's windows, those that are the strongest in their neighbourhood."""
    windows = windows.with_columns(code=encode(windows["tag"])).sort(
        "code", -pl.col("strength"), "width", "start"
    )
    columns = (windows[name].cast(pl.Int64).to_numpy() for name in ("code", "start", "width"))
    return windows.filter(_stand_apart(*columns)).drop("code")


def _curves(behind: Query, clock: Calendar, scales: dict[int, Scale], bursts: pl.DataFrame) -> pl.DataFrame:
    """The users and the expected users of the windows that lie end to end around each burst."""
    owned = spill(
        sql(
            """SELECT dense_rank() OVER (ORDER BY user_id) - 1 AS owner, [tag] AS tags, tick
               FROM behind SEMI JOIN bursts USING (tag, first, stop)""",
            behind=behind,
            bursts=bursts,
        )
    )
    size = row_count(owned) + 1
    shares = tag_uses(owned, size, bursts.select("tag", posts=size / _CURVES), clock.periods)
    windows = pl.concat(compare(uses, scale) for uses in shares for scale in scales.values())
    offset, width = pl.col("start") - pl.col("peak"), pl.col("width")
    peaks = bursts.select(
        "burst", "tag", width.cast(windows["width"].dtype), code=pl.int_range(pl.len()), peak="start"
    )
    return (
        windows.join(peaks, ["code", "width"])
        .filter(offset % width == 0, (offset // width).is_between(-_WINDOWS_BEFORE, _WINDOWS_AFTER))
        .select(
            "burst",
            "tag",
            pl.lit(clock.period).alias("period"),
            width,
            offset.alias("offset"),
            "users",
            expected=_EXPECTED,
        )
        .sort("burst", "offset")
    )


@kernel()
def _stand_apart(codes: Array, starts: Array, widths: Array) -> Array:
    """Keep a window unless a stronger one of its tag, which comes earlier, is kept within its own width."""
    is_kept = np.zeros(len(codes), np.bool_)
    kept = np.zeros(len(codes), np.int64)
    count = 0
    for row in range(len(codes)):
        if row and codes[row] != codes[row - 1]:
            count = 0
        low, high = starts[row] - widths[row], starts[row] + 2 * widths[row]
        for other in kept[:count]:
            if starts[other] < high and low < starts[other] + widths[other]:
                break
        else:
            is_kept[row], kept[count] = True, row
            count += 1
    return is_kept
