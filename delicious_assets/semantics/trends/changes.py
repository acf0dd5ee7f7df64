"""This module finds lasting changes: tags that are rising or fading now, and new tags that caught on."""

import numpy as np
import polars as pl

from delicious_assets.common.codes import CodedPosts
from delicious_assets.compute.analysis import Result, collect_notes
from delicious_assets.compute.engine import partitions, row_count, spill, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.kernels import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.trends.activity import BYTES_PER_USE, SiteActivity, measure_site_activity
from delicious_assets.semantics.trends.calendar import RECENT_PAST_WINDOWS, Calendar
from delicious_assets.semantics.trends.evidence import describe_new_tags
from delicious_assets.semantics.trends.settings import TrendSettings
from delicious_assets.semantics.trends.significance import p_above, p_below
from delicious_assets.semantics.trends.windows import PRIOR_USERS, TagUses, compare_with_past


class Changes(Result):
    """This result holds the rows of `tag_trends` (now) and of `new_tags`."""

    now: pl.DataFrame
    new_tags: pl.DataFrame


def find_changes(coded: CodedPosts, calendar: Calendar, settings: TrendSettings) -> Changes:
    """Find the tags that are rising or fading now, and the new tags that caught on.

    All uses are read, a batch of tags at a time, because monthly counts of distinct users do not add up.
    """
    user_count, periods = row_count(coded.user_codes), calendar.periods
    timed = sql(
        f"SELECT user_code AS user_number, tag_code, {calendar.tick_sql} AS tick FROM t", t=coded.coded_tags
    )
    visits = spill(sql("SELECT user_number, tick, count(*) AS size FROM t GROUP BY ALL", t=timed))
    site = measure_site_activity(visits, user_count, periods, [calendar.recent_width])
    baseline = site.baseline(calendar.recent_width, RECENT_PAST_WINDOWS)
    keys = sql(
        f"SELECT (tag_code::BIGINT * {user_count} + user_number) * {periods} + tick AS key FROM t", t=timed
    )
    latest, debuts = [], []
    for part in partitions(keys, f"key // {user_count * periods}", size=row_count(keys) * BYTES_PER_USE):
        uses = TagUses.from_keys(part["key"], user_count, periods)
        debuts.append(uses.first_uses().filter(pl.col("users") >= settings.min_users))
        latest.append(
            compare_with_past(
                uses,
                baseline,
                debuts[-1]["code"].to_numpy(),
                within=(len(baseline.users) - 1, len(baseline.users)),
            )
        )
    if not any(map(len, debuts)):
        raise TooLittleData(f"No tag has {settings.min_users} users. See trends.min_users.")

    directions = sql(
        f"""SELECT tag, {calendar.label_sql("start")} AS since, users, expected, direction, q_value
            FROM t JOIN tags USING (code) ORDER BY q_value, tag""",
        t=_classify_directions(pl.concat(latest), settings),
        tags=coded.tag_codes,
    ).pl()
    before = _activity_share_before(
        site, sql("SELECT min(tick) FROM t GROUP BY user_number", t=visits).pl().to_series()
    )
    new_tags = describe_new_tags(
        coded, calendar, _significant_new_tags(pl.concat(debuts), before, calendar.warm_up, settings)
    )
    unit = f"{calendar.period}s"
    return Changes(
        directions,
        new_tags,
        notes=collect_notes(
            now=f"Now is the last {calendar.recent_width} of {periods:,} {unit}."
            if len(directions)
            else f"The last {unit} have too few posts to compare.",
            new_tags=None
            if len(new_tags)
            else f"Any tag with {settings.caught_on} or more users may have been there from the start.",
        ),
    )


def _activity_share_before(site: SiteActivity, first_ticks: pl.Series) -> Array:
    """Return the share of the study that lies before each period.

    It is the share of tag assignments or of users, whichever is less. `first_ticks` has each user's first.
    """
    measures = site.assignments, np.bincount(first_ticks, minlength=site.periods)
    least: Array = np.minimum(*((np.cumsum(counts) - counts) / counts.sum() for counts in measures))
    return least


def _classify_directions(latest: pl.DataFrame, settings: TrendSettings) -> pl.DataFrame:
    """Label each tag rising, fading or steady, by a two-sided test of its last window against its past.

    The columns q_value, expected and direction are added, and tags with too few users are dropped.
    """
    latest = latest.filter(pl.col("users") + pl.col("past") >= settings.min_users)
    p_values = (2 * np.minimum(p_above(latest), p_below(latest))).clip(max=1)
    users, past = pl.col("users"), pl.col("past") + PRIOR_USERS
    is_significant = pl.col("q_value") <= settings.false_discovery_rate
    return latest.with_columns(q_value=q_values(p_values)).with_columns(
        expected=past * (pl.col("low") * pl.col("high")).sqrt(),
        direction=pl.when(is_significant, users >= past * pl.col("high") * settings.min_change)
        .then(pl.lit("rising"))
        .when(is_significant, users <= past * pl.col("low") / settings.min_change)
        .then(pl.lit("fading"))
        .otherwise(pl.lit("steady")),
    )


def _significant_new_tags(
    debuts: pl.DataFrame, shares_before: Array, warm_up: int, settings: TrendSettings
) -> pl.DataFrame:
    """Keep the tags that first appear too late, for their number of users, to have always been there.

    A tag that was used in the first `warm_up` periods is never new, but still counts as a test.
    """
    debuts = debuts.filter(pl.col("users") >= settings.caught_on)
    before, users = shares_before[debuts["start"].to_numpy()], debuts["users"].to_numpy()
    p_values = np.where(debuts["start"] >= warm_up, (1 - before) ** users, 1)
    tested = debuts.with_columns(expected_before=users * before, q_value=q_values(p_values))
    return tested.filter(pl.col("q_value") <= settings.false_discovery_rate)
