"""Compares two periods of one study by their users, tags, topics and sites."""

from collections.abc import Sequence

import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, sql, union
from delicious_assets.compute.periods import CalendarPeriod, period_of
from delicious_assets.errors import InputError
from delicious_assets.mining.periods.shares import is_unused, share_changes

USER_GROUPS = ("continuing", "newcomers", "returning", "departed")


class PeriodPair:
    """Two periods of the same posts, whose `month` must be in the periods' time zone.

    Each `*_changes` method returns the columns of `share_changes`, and `is_new` for what was not in use by
    the end of the earlier period. Given the optional monthly tables, only the posts of the periods' months
    are read. Without them all older posts are read as well, to tell who and what is new.
    """

    def __init__(
        self,
        posts: Rows,
        earlier: CalendarPeriod,
        later: CalendarPeriod,
        *,
        monthly_activity: Rows | None = None,
    ) -> None:
        """Count each user's posts. Raise InputError if the periods overlap, are out of order or are empty."""
        _check_order(earlier, later)
        self.posts, self.earlier, self.later = posts, earlier, later
        counts = sql(
            """SELECT user_id, count(*) FILTER (NOT is_later) AS n1, count(*) FILTER (is_later) AS n2
               FROM posts GROUP BY user_id""",
            posts=self._rows_of_both(posts),
        ).pl()
        for period, column in ((earlier, "n1"), (later, "n2")):
            if not counts[column].sum():
                raise InputError(
                    f"There are no posts in {period.label}.{_describe_span(posts, period.time_zone)}"
                )
        self.activity = sql(
            """SELECT user_id, n1, n2, n1 = 0 AND older.posts IS NULL AS is_newcomer
               FROM counts LEFT JOIN older USING (user_id)""",
            counts=counts,
            older=self._older_posts(counts.filter(n1=0).select("user_id"), posts, monthly_activity),
        ).pl()

    def user_groups(self) -> pl.DataFrame:
        """Return group, users, posts_before and posts_after for each of `USER_GROUPS`.

        Continuing users posted in both periods, and departed ones only in the earlier. Of those who posted
        only in the later, newcomers had never posted by the end of the earlier, and returning users had.
        """
        before, after, is_newcomer = pl.col("n1") > 0, pl.col("n2") > 0, pl.col("is_newcomer")
        members = (before & after, is_newcomer, ~before & ~is_newcomer, ~after)
        return pl.concat(
            self.activity.filter(is_member).select(
                group=pl.lit(group),
                users=pl.len().cast(pl.Int64),
                posts_before=pl.sum("n1"),
                posts_after=pl.sum("n2"),
            )
            for group, is_member in zip(USER_GROUPS, members, strict=True)
        )

    def tag_changes(self, monthly_tags: Rows | None = None) -> pl.DataFrame:
        """Return the change in each tag's share of the posts."""
        uses = sql("SELECT user_id, posted_at, month, unnest(tags) AS tag FROM posts", posts=self.posts)
        return self._item_changes("tag", uses, monthly_tags)

    def topic_changes(self, tag_topics: Rows, new_tags: Sequence[str] = ()) -> pl.DataFrame:
        """Return the change in each topic's share of the posts. A post counts once for each of its topics.

        `share_without_new_tags` is the later share if the `new_tags` do not count.
        """
        uses = sql(
            """SELECT user_id, bookmark, posted_at, month, topic, bool_or(is_new IS NULL) AS has_old_tag
               FROM (SELECT *, unnest(tags) AS tag FROM posts) JOIN tag_topics USING (tag)
               LEFT JOIN (SELECT tag, true AS is_new FROM new_tags) USING (tag) GROUP BY ALL""",
            new_tags=pl.DataFrame({"tag": new_tags}, schema={"tag": pl.String}),
            posts=self.posts,
            tag_topics=tag_topics,
        )
        without = sql(
            f"""SELECT topic, count(*) / {self.activity["n2"].sum()} AS share_without_new_tags
                FROM uses WHERE has_old_tag GROUP BY topic""",
            uses=self.later.select(uses),
        ).pl()
        changes = self._item_changes("topic", uses, None).join(
            without, on="topic", how="left", maintain_order="left"
        )
        return changes.with_columns(pl.col("share_without_new_tags").fill_null(0))

    def site_changes(self, links: Rows, monthly_sites: Rows | None = None) -> pl.DataFrame:
        """Return the change in each site's share of the posts.

        `links` has the columns of `links_by_site`. With `monthly_sites`, the periods' months are enough.
        """
        uses = sql("SELECT user_id, posted_at, month, site FROM links WHERE is_post", links=links)
        return self._item_changes("site", uses, monthly_sites)

    def _item_changes(self, item: str, uses: Query, monthly: Rows | None) -> pl.DataFrame:
        """Compare the periods by the column `item` of `uses`, which has a row for each post and item."""
        counts = sql(
            f"""SELECT user_id, {item} AS item,
                    count(*) FILTER (NOT is_later) AS x1, count(*) FILTER (is_later) AS x2
                FROM uses GROUP BY ALL""",
            uses=self._rows_of_both(uses),
        )
        changes = share_changes(self.activity, counts).rename({"item": item})
        expected = pl.col("share_after") * self.activity["n1"].sum()
        unused = changes.filter(is_unused(pl.col("posts_before"), expected))
        if len(unused):
            older = self._older_posts(unused.select(item), uses, monthly).pl()
            posts_so_far = pl.col("posts_before") + pl.col("posts").fill_null(0)
            unused = unused.join(older, on=item, how="left").filter(is_unused(posts_so_far, expected))
        is_new = pl.col(item).is_in(unused[item].implode()).alias("is_new")
        return changes.insert_column(changes.get_column_index("turnover") + 1, is_new)

    def _rows_of_both(self, rows: Rows) -> Query:
        """Select the rows of the two periods, and add the column `is_later`."""
        return union(
            sql(f"SELECT *, {period is self.later} AS is_later FROM t", t=period.select(rows))
            for period in (self.earlier, self.later)
        )

    def _older_posts(self, wanted: pl.DataFrame, rows: Rows, monthly: Rows | None) -> Query:
        """Count, as `posts`, the rows from before the earlier period for each value of `wanted`'s one column.

        `monthly` has the same counts by month, and is quicker to read.
        """
        (key,) = wanted.columns
        month, start = literal(self.earlier.months[0]), literal(self.earlier.start.isoformat())
        return sql(
            f"""SELECT {key}, sum(posts)::BIGINT AS posts FROM (
                    SELECT {key}, posts FROM monthly WHERE month < {month}
                    UNION ALL SELECT {key}, 1 FROM rows
                    WHERE month = {month} AND posted_at < TIMESTAMPTZ {start}
                ) SEMI JOIN wanted USING ({key}) GROUP BY {key}""",
            wanted=wanted,
            monthly=sql("SELECT *, 1 AS posts FROM t", t=rows) if monthly is None else monthly,
            rows=rows,
        )


def _check_order(earlier: CalendarPeriod, later: CalendarPeriod) -> None:
    """Raise InputError unless the earlier period is over when the later one starts."""
    if later.end <= earlier.start:
        raise InputError(f"Name the earlier period first: {later.name} comes before {earlier.name}.")
    if later.start < earlier.end:
        raise InputError(
            f"The periods {earlier.name} and {later.name} overlap, so some posts would count in both. "
            f"Choose two that share no day, such as {later.before.name} and {later.name}."
        )


def _describe_span(posts: Rows, time_zone: str) -> str:
    """Return a space and a sentence with the days of the first and the last post, or "" if there is none."""
    span = sql("SELECT min(posted_at), max(posted_at) FROM posts", posts=posts).pl().row(0)
    if span[0] is None:
        return ""
    first, last = (period_of(at, "day", time_zone).name for at in span)
    return f" The posts run from {first} to {last}: choose a period that has some."
