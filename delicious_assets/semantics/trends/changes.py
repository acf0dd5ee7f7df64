"""Lasting changes: tags that are rising or fading now, and new tags that caught on."""

import numpy as np
import polars as pl

from delicious_assets.common.codes import Coded
from delicious_assets.compute.analysis import Result, collect_notes
from delicious_assets.compute.engine import partitions, row_count, spill, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.trends.activity import BYTES_A_USE, SiteActivity, site_activity
from delicious_assets.semantics.trends.clock import RECENT_REACH, Calendar
from delicious_assets.semantics.trends.evidence import described_debuts
from delicious_assets.semantics.trends.settings import TrendSettings
from delicious_assets.semantics.trends.significance import p_above, p_below
from delicious_assets.semantics.trends.windows import PRIOR_USERS, Uses, compare


class Changes(Result):
    """As the tables `tag_trends` and `new_tags`."""

    now: pl.DataFrame
    new_tags: pl.DataFrame


def find_changes(coded: Coded, clock: Calendar, settings: TrendSettings) -> Changes:
    """One pass over all uses, a share of the tags at a time, since distinct users do not add up."""
    users, periods = row_count(coded.user_codes), clock.periods
    timed = sql(f"SELECT user_code AS owner, tag_code, {clock.tick} AS tick FROM t", t=coded.coded_tags)
    visits = spill(sql("SELECT owner, tick, count(*) AS size FROM t GROUP BY ALL", t=timed))
    site = site_activity(visits, users, periods, [clock.recent])
    now = site.scale(clock.recent, RECENT_REACH)
    keys = sql(f"SELECT (tag_code::BIGINT * {users} + owner) * {periods} + tick AS key FROM t", t=timed)
    latest, debuts = [], []
    for part in partitions(keys, f"key // {users * periods}", size=row_count(keys) * BYTES_A_USE):
        uses = Uses.of(part["key"], users, periods)
        debuts.append(uses.debuts().filter(pl.col("users") >= settings.min_users))
        latest.append(
            compare(uses, now, debuts[-1]["code"].to_numpy(), within=(len(now.users) - 1, len(now.users)))
        )
    if not any(map(len, debuts)):
        raise TooLittleData(f"No tag has {settings.min_users} users. See trends.min_users.")

    directions = sql(
        f"""SELECT tag, {clock.label("start")} AS since, users, expected, direction, q_value
            FROM t JOIN tags USING (code) ORDER BY q_value, tag""",
        t=_directions(pl.concat(latest), settings),
        tags=coded.tag_codes,
    ).pl()
    before = _shares_before(site, sql("SELECT min(tick) FROM t GROUP BY owner", t=visits).pl().to_series())
    new_tags = described_debuts(coded, clock, _newcomers(pl.concat(debuts), before, clock.opening, settings))
    unit = f"{clock.period}s"
    return Changes(
        directions,
        new_tags,
        notes=collect_notes(
            now=f"Now is the last {clock.recent} of {periods:,} {unit}."
            if len(directions)
            else f"The last {unit} have too few posts to compare.",
            new_tags=None
            if len(new_tags)
            else f"Any tag with {settings.caught_on} or more users may have been there from the start.",
        ),
    )


def _shares_before(site: SiteActivity, arrivals: pl.Series) -> Array:
    """How much of the study lies before each period: of assignments or of users, whichever is less."""
    measures = site.assignments, np.bincount(arrivals, minlength=site.periods)
    least: Array = np.minimum(*((np.cumsum(counts) - counts) / counts.sum() for counts in measures))
    return least


def _directions(latest: pl.DataFrame, settings: TrendSettings) -> pl.DataFrame:
    """Whether each tag's users in the last window are more or fewer than in the windows before."""
    latest = latest.filter(pl.col("users") + pl.col("past") >= settings.min_users)
    p_values = (2 * np.minimum(p_above(latest), p_below(latest))).clip(max=1)
    users, past = pl.col("users"), pl.col("past") + PRIOR_USERS
    is_sure = pl.col("q_value") <= settings.false_discovery_rate
    return latest.with_columns(q_value=q_values(p_values)).with_columns(
        expected=past * (pl.col("low") * pl.col("high")).sqrt(),
        direction=pl.when(is_sure, users >= past * pl.col("high") * settings.min_change)
        .then(pl.lit("rising"))
        .when(is_sure, users <= past * pl.col("low") / settings.min_change)
        .then(pl.lit("fading"))
        .otherwise(pl.lit("steady")),
    )


def _newcomers(
    debuts: pl.DataFrame, shares_before: Array, opening: int, settings: TrendSettings
) -> pl.DataFrame:
    """The tags with too many users for none of them to have come earlier, had the tag always been there.

    A tag that was used in the `opening` periods came with the data, but still counts as a test.
    """
    debuts = debuts.filter(pl.col("users") >= settings.caught_on)
    before, users = shares_before[debuts["start"].to_numpy()], debuts["users"].to_numpy()
    p_values = np.where(debuts["start"] >= opening, (1 - before) ** users, 1)
    tested = debuts.with_columns(expected_before=users * before, q_value=q_values(p_values))
    return tested.filter(pl.col("q_value") <= settings.false_discovery_rate)
