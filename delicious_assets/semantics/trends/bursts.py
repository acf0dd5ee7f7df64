"""This module finds bursts: windows in which a tag has far more users than its past and the site predict."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.codes import encode
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.months import MonthCache
from delicious_assets.semantics.posts import Array
from delicious_assets.semantics.trends.activity import cached_site_activity
from delicious_assets.semantics.trends.calendar import Calendar
from delicious_assets.semantics.trends.evidence import describe_bursts, posts_in_spans
from delicious_assets.semantics.trends.kinds import burst_kinds, surroundings
from delicious_assets.semantics.trends.scan import BurstScan, tag_use_batches
from delicious_assets.semantics.trends.settings import TrendSettings
from delicious_assets.semantics.trends.windows import PRIOR_USERS, SiteBaseline, compare_with_past

_MAX_CURVES = 6
_WINDOWS_BEFORE, _WINDOWS_AFTER = 26, 13
_EXPECTED_USERS = (pl.col("past") + PRIOR_USERS) * pl.col("high")
_COLUMNS = (
    *("burst", "tag", "started_at", "ended_at", "first_period", "last_period", "users", "expected"),
    *("is_debut", "q_value", "first_users", "bookmarks", "kind"),
)


class Bursts(Result):
    """This result holds the rows of `tag_bursts` and of `burst_curves`."""

    bursts: pl.DataFrame
    curves: pl.DataFrame


def find_bursts(
    posts: Rows, monthly_tags: Rows, calendar: Calendar, settings: TrendSettings, cache: MonthCache
) -> Bursts:
    """Find each tag's bursts, controlling the false discovery rate over all tags and windows."""
    site = cached_site_activity(posts, calendar, cache)
    baselines = {width: site.baseline(width, calendar.spans.past // width) for width in calendar.widths}
    windows, tests = BurstScan(
        posts, monthly_tags, calendar, list(baselines.values()), settings
    ).candidate_windows(cache)
    peaks = _keep_peaks(windows)
    significant = (
        peaks.with_columns(
            expected=_EXPECTED_USERS, q_value=q_values(peaks["p_value"].to_numpy(), tests=tests)
        )
        .filter(pl.col("q_value") <= settings.false_discovery_rate)
        .sort("p_value", -pl.col("strength"), "tag", "start")
        .with_row_index("burst", 1)
    )
    start, width = pl.col("start"), pl.col("width")
    significant = significant.with_columns(first=start, stop=start + width)
    drawn = significant.unique("tag", keep="first", maintain_order=True).head(_MAX_CURVES)
    drawn = drawn.with_columns(
        first=start - _WINDOWS_BEFORE * width - calendar.spans.past, stop=start + (_WINDOWS_AFTER + 1) * width
    )
    evidence = posts_in_spans(
        posts, calendar, pl.concat([significant, drawn, surroundings(significant, calendar)]), cache
    )
    note = (
        f"Time is counted in {calendar.period}s, and {tests:,} windows were tested: those of each tag "
        f"while it had {settings.min_users} or more users."
    )
    if not tests:
        note = describe_no_tests(settings)
    curves = _burst_curves(evidence, calendar, baselines, drawn)
    described = describe_bursts(evidence, calendar, significant)
    described = described.with_columns(burst_kinds(described, evidence, monthly_tags, site, calendar))
    return Bursts(described.select(_COLUMNS), curves, notes={"bursts": note})


def describe_no_tests(settings: TrendSettings) -> str:
    """Say that no tag could be tested for a burst."""
    return f"No tag had {settings.min_users} users at a time with a past to compare. See trends.min_users."


def _keep_peaks(windows: pl.DataFrame) -> pl.DataFrame:
    """Keep each tag's strongest windows, and drop the weaker ones that overlap them or lie close by."""
    windows = windows.with_columns(code=encode(windows["tag"])).sort(
        "code", -pl.col("strength"), "width", "start"
    )
    columns = (windows[name].cast(pl.Int64).to_numpy() for name in ("code", "start", "width"))
    return windows.filter(_suppress_non_maxima(*columns)).drop("code")


def _burst_curves(
    evidence: Query, calendar: Calendar, baselines: dict[int, SiteBaseline], bursts: pl.DataFrame
) -> pl.DataFrame:
    """Return the observed and expected users of the windows that lie end to end around each burst."""
    numbered = spill(
        sql(
            """SELECT dense_rank() OVER (ORDER BY user_id) - 1 AS user_number, [tag] AS tags, tick
               FROM behind SEMI JOIN bursts USING (tag, first, stop)""",
            behind=evidence,
            bursts=bursts,
        )
    )
    size = row_count(numbered) + 1
    batches = tag_use_batches(
        numbered, size, bursts.select("tag", posts=size / _MAX_CURVES), calendar.periods
    )
    windows = pl.concat(
        compare_with_past(uses, baseline) for uses in batches for baseline in baselines.values()
    )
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
            pl.lit(calendar.period).alias("period"),
            width,
            offset.alias("offset"),
            "users",
            expected=_EXPECTED_USERS,
        )
        .sort("burst", "offset")
    )


@kernel()
def _suppress_non_maxima(codes: Array, starts: Array, widths: Array) -> Array:
    """Return a mask that drops each window that has a stronger kept window of its tag within its own width.

    This is greedy non-maximum suppression. The rows must be sorted by tag, the strongest window first.
    """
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
