"""Finds each user's cohort, and each cohort's share of the posts."""

from delicious_assets.compute.engine import Query, Rows, literal, sql
from delicious_assets.compute.periods import CalendarUnit
from delicious_assets.errors import TooLittleData

# A study has cohorts of the first unit for which it spans this many days.
_LEAST_DAYS: dict[CalendarUnit, int] = {"year": 730, "month": 120, "week": 28, "day": 0}


def with_period(posts: Rows, time_zone: str) -> Query:
    """Add the name of each post's `period`: its year, or in a short study its month, ISO week or day.

    The names sort by time, so a user's cohort is their least period.
    """
    days = sql("SELECT (epoch(max(posted_at)) - epoch(min(posted_at))) / 86400 FROM t", t=posts).value()
    if days is None:
        raise TooLittleData("There are no posts.")
    local = f"timezone({literal(time_zone)}, posted_at)"
    names = {
        "year": "month[:4]",
        "month": "month",
        "week": f"strftime({local}, '%G-W%V')",
        "day": f"strftime({local}, '%Y-%m-%d')",
    }
    unit = next(unit for unit, least in _LEAST_DAYS.items() if days >= least)
    return sql(f"SELECT *, {names[unit]} AS period FROM posts", posts=posts)


def cohort_posts(posts: Rows, time_zone: str = "UTC") -> Query:
    """Count each period's posts by their authors' cohort, as period, cohort, users, posts and share."""
    return sql(
        """SELECT *, posts / sum(posts) OVER (PARTITION BY period) AS share FROM (
               SELECT period, cohort, count(*) AS users, sum(own)::BIGINT AS posts FROM (
                   SELECT period, min(period) OVER (PARTITION BY user_id) AS cohort, count(*) AS own
                   FROM posts GROUP BY user_id, period)
               GROUP BY ALL)""",
        posts=with_period(posts, time_zone),
    )
