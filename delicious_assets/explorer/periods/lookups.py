"""Declares the lookups of a period's page, of the home page's chart, and of tags on one axis."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from delicious_assets.common.tag_ranking import (
    TAG_RANKING,
    TAG_RANKING_CAPTION,
    count_tag_uses,
    with_robust_counts,
)
from delicious_assets.compute.engine import Query, sql
from delicious_assets.compute.periods import CalendarPeriod
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.explorer.periods import counts, series
from delicious_assets.explorer.periods.span import data_span
from delicious_assets.mining.periods.shares import FALSE_DISCOVERY_RATE
from delicious_assets.mining.sites.tables import SITE_RANKING
from delicious_assets.views.lookup_charts import history_chart, posts_over_time
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot


def _activity(period: CalendarPeriod, snapshot: Snapshot, study_span: Query) -> pl.DataFrame:
    """Count the posts of each month, day or hour of the period, as far as the data cover it."""
    span, start, end = data_span(snapshot), period.start, period.end - timedelta(microseconds=1)
    ends = (max(start, span.first), min(end, span.last)) if span else None
    return posts_over_time(counts.posts_in(period, snapshot), study_span, between=ends)


def _against_period_before(period: CalendarPeriod, snapshot: Snapshot) -> pl.DataFrame:
    """Return the totals of a period and the one before, or no rows unless the data cover both whole."""
    span, rows = data_span(snapshot), []
    if span and span.covers(period) and span.covers(period.before):
        before, after = (counts.totals(each, snapshot).row(0, named=True) for each in (period.before, period))
        if not span.touches(period.before.before):
            # In the first period of the data, old hands cannot be told from newcomers.
            del before["newcomers"]
        rows = [
            (name.capitalize(), then, after[name], round(100 * (after[name] / then - 1), 1) if then else None)
            for name, then in before.items()
        ]
    schema = {"what": pl.String, "before": pl.Int64, "after": pl.Int64, "change_percent": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def _top_tags(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return the period's tags with their counts."""
    uses = sql("SELECT user_id, bookmark, unnest(tags) AS tag FROM t", t=counts.posts_in(period, snapshot))
    return with_robust_counts(sql("FROM t", t=count_tag_uses(uses).pl()))


def _top_sites(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return the sites that were linked to in the period, with their users and posts."""
    return sql(
        """SELECT site, count(DISTINCT user_id) AS users, count(*) FILTER (is_post) AS posts
           FROM t GROUP BY site""",
        t=period.select(counts.recent_links(period, snapshot)),
    )


def _top_bookmarks(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return the bookmarks that several users saved in the period."""
    return sql(
        f"""SELECT bookmark, count(*) AS users, min(posted_at) AS first_saved FROM t
            WHERE NOT {is_placeholder_sql()} GROUP BY bookmark HAVING users > 1""",
        t=counts.posts_in(period, snapshot),
    )


def _top_users(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return the users who posted in the period, with their posts."""
    return sql("SELECT user_id, count(*) AS posts FROM t GROUP BY ALL", t=counts.posts_in(period, snapshot))


def _posts(period: CalendarPeriod, snapshot: Snapshot) -> Query:
    """Return the period's posts."""
    return sql("SELECT bookmark, user_id, tags, posted_at FROM t", t=counts.posts_in(period, snapshot))


_TAG_CHANGES = Lookup(
    "period",
    "changed_tags",
    "Tags that changed",
    counts.tag_changes,
    position=30,
    caption="Shares of the posts that changed since the period before, at a false discovery rate q of "
    f"{FALSE_DISCOVERY_RATE:.0%}. The change is in percentage points, with a 95% interval clustered by user. "
    "What is new was not in use earlier. It is listed untested, and need not mean a new interest.",
    headings={
        "verdict": "How",
        "share_before_percent": "Before, %",
        "share_after_percent": "Now, %",
        "change_percent": "Change",
        "low_percent": "Low",
        "high_percent": "High",
    },
)
_TAG_COUNTS = Lookup(
    "compare",
    "counts",
    "Posts",
    series.tag_series,
    position=10,
    caption="The posts that have each tag. The data may cover only part of the first and the last period.",
    hint="Each point leads to the page of its period.",
    form="chart",
    order="period, tag",
    draw=series.draw_counts,
)

LOOKUPS = (
    Lookup(
        "study",
        "periods",
        "Activity over time",
        series.study_activity,
        position=1,
        caption="All of the study's posts.",
        hint="Each bar leads to the page of its period.",
        form="chart",
        order="period",
        draw=lambda rows: history_chart(rows.pl()),
    ),
    Lookup("period", "totals", "Totals", counts.totals, position=0, form="totals"),
    Lookup(
        "period",
        "activity",
        "Activity",
        _activity,
        position=10,
        form="chart",
        order="period",
        draw=lambda rows: history_chart(rows.pl()),
    ),
    Lookup(
        "period",
        "against",
        "Against the period before",
        _against_period_before,
        position=12,
        headings={"what": "Count", "after": "Now", "change_percent": "Change, %"},
    ),
    _TAG_CHANGES,
    replace(
        _TAG_CHANGES,
        key="changed_sites",
        title="Sites that changed",
        query=counts.site_changes,
        position=35,
        caption="Shares of the posts, in percent, that changed beyond chance since the period before.",
    ),
    Lookup(
        "period",
        "bookmarks",
        "Most saved bookmarks",
        _top_bookmarks,
        position=40,
        order="users DESC, first_saved, bookmark",
        headings={"users": "Savers"},
    ),
    Lookup("period", "posts", "Posts", _posts, position=50, order="posted_at, user_id, bookmark"),
    Lookup(
        "period",
        "tags",
        "Most used tags",
        _top_tags,
        position=60,
        caption=TAG_RANKING_CAPTION,
        form="chips",
        order=TAG_RANKING,
    ),
    Lookup(
        "period",
        "sites",
        "Most linked sites",
        _top_sites,
        position=62,
        caption="By the users who linked to them.",
        form="chips",
        order=SITE_RANKING,
        first_rows=12,
    ),
    Lookup(
        "period",
        "users",
        "Most active users",
        _top_users,
        position=64,
        form="chips",
        order="posts DESC, user_id",
        first_rows=12,
    ),
    Lookup(
        "period",
        "newcomers",
        "Newcomers",
        counts.newcomers,
        position=66,
        caption="Users whose first post in the study lies in this period.",
        form="chips",
        order="posts DESC, user_id",
        headings={"first_post_at": "First post"},
        first_rows=12,
    ),
    _TAG_COUNTS,
    replace(
        _TAG_COUNTS,
        key="shares",
        title="Share of all posts",
        position=11,
        caption="The share of each period's posts that have the tag.",
        draw=series.draw_shares,
    ),
)
