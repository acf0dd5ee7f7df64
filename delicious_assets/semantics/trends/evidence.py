"""This module finds the posts behind each burst and each new tag, and describes both from them."""

import polars as pl

from delicious_assets.common.codes import CodedPosts
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.months import MonthCache, summarize_by_month
from delicious_assets.semantics.trends.calendar import Calendar

_MAX_LISTED = 5


def posts_in_spans(posts: Rows, calendar: Calendar, spans: pl.DataFrame, cache: MonthCache) -> Query:
    """Select the posts of each span, which is a `tag` and its ticks from `first` up to `stop`.

    The columns are month, tag, first, stop, user_id, bookmark, posted_at and tick. Months are cached.
    """
    wanted: dict[str, list[tuple[str, int, int]]] = {month: [] for month in calendar.month_starts}
    for tag, first, stop in spans.select("tag", "first", "stop").unique().sort(pl.all()).rows():
        earliest, latest = calendar.month_range(first, stop)
        for month in (month for month in wanted if earliest <= month <= latest):
            wanted[month].append((tag, first, stop))
    schema = {"month": pl.String, "tag": pl.String, "first": pl.Int64, "stop": pl.Int64}
    rows = [(month, *span) for month, month_spans in wanted.items() for span in month_spans]

    def select_uses(posts: Query) -> Query:
        """Select the uses of the wanted tags that fall within their spans."""
        return sql(
            f"""SELECT month, tag, first, stop, user_id, bookmark, posted_at, {calendar.tick_sql} AS tick
                FROM (SELECT *, unnest(tags) AS tag FROM posts) JOIN wanted USING (month, tag)
                WHERE tick >= first AND tick < stop""",
            posts=posts,
            wanted=pl.DataFrame(rows, schema, orient="row"),
        )

    needed = [month for month, month_spans in wanted.items() if month_spans] or list(wanted)[:1]
    return summarize_by_month(
        cache,
        "behind",
        posts,
        select_uses,
        {month: [calendar.cache_facts, wanted[month]] for month in needed},
    )


def describe_bursts(evidence: Query, calendar: Calendar, bursts: pl.DataFrame) -> pl.DataFrame:
    """Add each burst's times, first users and most saved bookmarks.

    `opening` and `closing` are the ticks of its first and last post.
    """
    return sql(
        f"""
        WITH people AS (
            SELECT burst, min(first) AS started_at, max(last) AS ended_at, min(opening) AS opening,
                   max(closing) AS closing, min_by(user_id, (first, user_id), {_MAX_LISTED}) AS first_users
            FROM (
                SELECT burst, user_id, min(posted_at) AS first, max(posted_at) AS last,
                       min(tick) AS opening, max(tick) AS closing
                FROM behind GROUP BY ALL
            )
            GROUP BY burst
        ), saved AS (
            SELECT burst, min_by(bookmark, (-savers, first, bookmark), {_MAX_LISTED}) AS bookmarks
            FROM (
                SELECT burst, bookmark, count(*) AS savers, min(posted_at) AS first FROM behind GROUP BY ALL
            )
            GROUP BY burst
        )
        SELECT *, {calendar.label_sql("opening")} AS first_period,
               {calendar.label_sql("closing")} AS last_period, past = 0 AS is_debut
        FROM bursts JOIN people USING (burst) JOIN saved USING (burst) ORDER BY burst
        """,
        behind=sql(
            "SELECT burst, behind.* EXCLUDE (first) FROM behind JOIN bursts USING (tag, first, stop)",
            behind=evidence,
            bursts=bursts,
        ),
        bursts=bursts,
    ).pl()


def describe_new_tags(coded: CodedPosts, calendar: Calendar, new_tags: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of `new_tags`, adding when each tag was first used, by whom and for which bookmark.

    The given frame has each tag's `code`, and its first tick as `start`.
    """
    return sql(
        f"""
        WITH openers AS MATERIALIZED (
            SELECT code, user_code, bookmark_code, posted_at
            FROM uses JOIN new_tags ON code = tag_code WHERE {calendar.tick_sql} = start
            QUALIFY posted_at = min(posted_at) OVER (PARTITION BY code)
        ), firsts AS (
            SELECT openers.code, posted_at AS introduced_at, min(bookmark) AS bookmark,
                   list_sort(list(DISTINCT user_id)) AS introduced_by
            FROM openers JOIN users ON users.code = user_code JOIN bookmarks ON bookmarks.code = bookmark_code
            GROUP BY openers.code, posted_at
        )
        SELECT tag, introduced_at, {calendar.label_sql("start")} AS first_period, introduced_by, bookmark,
               users, expected_before, q_value
        FROM new_tags JOIN firsts USING (code) JOIN tags USING (code) ORDER BY users DESC, tag
        """,
        uses=coded.coded_tags,
        users=coded.user_codes,
        bookmarks=coded.bookmark_codes,
        tags=coded.tag_codes,
        new_tags=new_tags,
    ).pl()
