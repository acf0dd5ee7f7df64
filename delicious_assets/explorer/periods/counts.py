"""Counts a period's posts, users and links, and compares it with the period before.

It reads the posts of those two periods' months alone. The monthly counts tell who and what is new.
"""

from functools import lru_cache

import polars as pl

from delicious_assets.compute.engine import Query, literal, row_count, sql
from delicious_assets.compute.periods import CalendarPeriod
from delicious_assets.mining import sites
from delicious_assets.mining.periods.changes import PeriodPair
from delicious_assets.mining.periods.wording import IS_ADOPTED, IS_CHANGED
from delicious_assets.mining.sites.lookups import sites_of_ids
from delicious_assets.views.snapshot import MAX_POSTS_COUNTED, Snapshot

_PERCENTS = ("share_before", "share_after", "change", "low", "high")


def posts_in(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Select the period's posts."""
    return period.select(snapshot.in_months("posts", *period.months))


def newcomers(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return user_id, posts and first_post_at for the users whose first post of all lies in the period."""
    month = period.months[0]
    by_month = "monthly_activity" if snapshot.is_current("monthly_activity") else "posts"
    return sql(
        f"""SELECT user_id, count(*) FILTER ({period.condition()}) AS posts, min(posted_at) AS first_post_at
            FROM posts ANTI JOIN (FROM older WHERE month < {literal(month)}) USING (user_id)
            GROUP BY user_id HAVING {period.condition("min(posted_at)")}""",
        posts=snapshot.in_months("posts", *period.months),
        older=snapshot.in_months(by_month, "", month),
    )


@lru_cache(4)
def totals(period: CalendarPeriod, snapshot: Snapshot) -> pl.DataFrame:
    """Return one row with the period's numbers of posts, users and newcomers."""
    return sql(
        """SELECT count(*) AS posts, count(DISTINCT user_id) AS users,
               (SELECT count(*) FROM newcomers) AS newcomers FROM posts""",
        posts=posts_in(period, snapshot),
        newcomers=newcomers(period, snapshot),
    ).pl()


@lru_cache(1)
def recent_links(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return the links in the months of a period and of the one before."""
    return _links_in_months(snapshot, period.before.months[0], period.months[1])


@lru_cache(2)
def tag_changes(period: CalendarPeriod, snapshot: Snapshot) -> pl.DataFrame:
    """Return the tags that are new, or whose share changed beyond chance since the period before."""
    pair = _pair(period, snapshot)
    return _notable("tag", pair.tag_changes(_if_current(snapshot, "monthly_tags")) if pair else None)


@lru_cache(2)
def site_changes(period: CalendarPeriod, snapshot: Snapshot) -> pl.DataFrame:
    """Return the sites that are new, or whose share changed beyond chance since the period before."""
    if (pair := _pair(period, snapshot)) is None:
        return _notable("site", None)
    if monthly := _if_current(snapshot, "monthly_sites"):
        return _notable("site", pair.site_changes(recent_links(period, snapshot), monthly))
    snapshot.posts_instead_of("monthly_sites")  # This raises NotBuilt if there are too many.
    return _notable("site", pair.site_changes(_links_in_months(snapshot, "", period.months[1])))


@lru_cache(2)
def _pair(period: CalendarPeriod, snapshot: Snapshot) -> PeriodPair | None:
    """Pair a period with the one before, or return None unless both have posts."""
    if not all(row_count(posts_in(each, snapshot)) for each in (period, period.before)):
        return None
    is_counted = snapshot.is_current("monthly_activity") and snapshot.is_current("monthly_tags")
    posts = snapshot.in_months("posts", period.before.months[0] if is_counted else "", period.months[1])
    activity = _if_current(snapshot, "monthly_activity")
    return PeriodPair(posts, period.before, period, monthly_activity=activity)


def _links_in_months(snapshot: Snapshot, first: str, last: str) -> Query:
    """Return who linked to which site when, in a range of months. The rows are kept unless very many."""
    posts, messages = (snapshot.in_months(name, first, last) for name in ("posts", "messages"))
    links = sql(
        "SELECT site, user_id, posted_at, month, is_post FROM t",
        t=sites.site_links(posts, messages, sites_of_ids(snapshot)),
    )
    return sql("FROM t", t=links.pl()) if row_count(posts) <= MAX_POSTS_COUNTED else links


def _if_current(snapshot: Snapshot, name: str) -> Query | None:
    """Return a table's rows, or None unless it was built from the study's present posts."""
    return snapshot.table(name) if snapshot.is_current(name) else None


def _notable(item: str, changes: pl.DataFrame | None) -> pl.DataFrame:
    """Keep the changed and the new items of a comparison, with a verdict and their shares as percentages."""
    percents = {name: f"{name}_percent" for name in _PERCENTS}
    if changes is None:
        numbers = dict.fromkeys([*percents.values(), "q_value"], pl.Float64)
        return pl.DataFrame(schema={item: pl.String, "verdict": pl.String, **numbers})
    direction = pl.when(pl.col("change") > 0).then(pl.lit("gained")).otherwise(pl.lit("lost"))
    return changes.filter(IS_CHANGED | IS_ADOPTED).select(
        item,
        pl.when("is_new").then(pl.lit("new")).otherwise(direction).alias("verdict"),
        *((100 * pl.col(name)).round(2).alias(percent) for name, percent in percents.items()),
        # A new item is listed whatever its q, so showing that would look like a failed test.
        pl.when(~pl.col("is_new")).then("q_value"),
    )
