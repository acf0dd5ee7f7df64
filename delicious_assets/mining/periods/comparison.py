"""Gathers everything that a comparison of two periods finds."""

import polars as pl

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import sql
from delicious_assets.compute.periods import CalendarPeriod
from delicious_assets.mining.cohorts.joining import with_period
from delicious_assets.mining.periods.changes import PeriodPair


class PeriodComparison(Result):
    """How the shares of tags, topics and sites changed between two periods, and who changed them."""

    earlier: CalendarPeriod
    later: CalendarPeriod
    findings: dict[str, list[str]]
    """Plain sentences under the keys users, tags, causes, topics and sites."""
    tags: pl.DataFrame
    """Each tag's change in share of the posts, with its interval, q-value and parts. The largest is first."""
    topics: pl.DataFrame | None
    """The same for topics, or None if the study's topics are not built from its present posts."""
    sites: pl.DataFrame | None
    """The same for sites."""
    users: pl.DataFrame
    """The users and posts of the continuing, newcomers, returning and departed."""
    cohorts: pl.DataFrame
    """Both periods' posts by when their authors joined, with the columns of `cohort_posts`."""


def posts_by_joining(pair: PeriodPair) -> pl.DataFrame:
    """Count both periods' posts by their authors' cohort, as period, cohort, users, posts and share."""
    users = sql(
        """FROM activity JOIN (SELECT user_id, min(period) AS cohort FROM posts GROUP BY user_id)
           USING (user_id)""",
        activity=pair.activity,
        posts=with_period(pair.posts, pair.earlier.time_zone),
    ).pl()
    return pl.concat(
        users.filter(pl.col(posts) > 0)
        .group_by("cohort")
        .agg(users=pl.len().cast(pl.Int64), posts=pl.sum(posts))
        .select(pl.lit(period.name).alias("period"), pl.all(), share=pl.col("posts") / pl.sum("posts"))
        .sort("cohort")
        for period, posts in ((pair.earlier, "n1"), (pair.later, "n2"))
    )
