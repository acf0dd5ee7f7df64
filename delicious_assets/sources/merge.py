"""Posts of several sources as one table: the earliest time and the union of the tags."""

from delicious_assets.engine import Query, Rows, literal, sql


def with_month(posts: Rows, time_zone: str = "UTC") -> Query:
    """Add each post's month in the given zone."""
    local = "make_timestamp(epoch_us(posted_at))"
    if time_zone != "UTC":
        local = f"timezone({literal(time_zone)}, posted_at)"
    return sql(f"SELECT *, strftime({local}, '%Y-%m') AS month FROM posts", posts=posts)


def merge_posts(posts: Rows) -> Query:
    """One row for each user and bookmark."""
    return sql(
        """SELECT user_id, bookmark, list_sort(list_distinct(flatten(list(tags)))) AS tags,
                  min(posted_at) AS posted_at
           FROM posts GROUP BY user_id, bookmark""",
        posts=posts,
    )


def merge_follows(follows: Rows) -> Query:
    return sql("SELECT fan_id, user_id, min(followed_at) AS followed_at FROM f GROUP BY ALL", f=follows)


def merge_titles(titles: Rows) -> Query:
    return sql("SELECT bookmark, min(title) AS title, min(url) AS url FROM t GROUP BY ALL", t=titles)


def overlap(largest: Rows, others: Rows) -> Query:
    """The merged posts that stand in more than one source, each of which holds a post once.

    Only the smaller sources' keys are held in memory, and those as hashes. A chance collision
    lets through a post that merges with nothing.
    """
    return merge_posts(
        sql(
            """WITH keys AS MATERIALIZED (
                   SELECT hash(user_id, bookmark) AS key, count(*) AS copies FROM others GROUP BY ALL
               ), shared AS MATERIALIZED (
                   SELECT key FROM keys WHERE copies > 1
                   UNION SELECT key FROM largest JOIN keys ON key = hash(user_id, bookmark)
               )
               FROM (FROM largest UNION ALL FROM others) SEMI JOIN shared ON key = hash(user_id, bookmark)""",
            largest=largest,
            others=others,
        )
    )


def with_overlap(posts: Rows, merged: Rows) -> Query:
    """All sources' posts, with the copies of each post in `merged` replaced by it."""
    return sql(
        "FROM posts ANTI JOIN merged USING (user_id, bookmark) UNION ALL FROM merged",
        posts=posts,
        merged=merged,
    )
