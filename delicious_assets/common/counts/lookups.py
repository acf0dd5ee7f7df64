"""Defines the lookups of the posts and tags of one user, tag or bookmark."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.views.lookup_charts import history_chart, posts_over_time
from delicious_assets.views.lookups import Lookup


def _saves_over_time(name: str, posts_by_bookmark: Query, study_span: Query) -> pl.DataFrame:
    """Count the saves of one bookmark in each period of the study."""
    return posts_over_time(sql(f"FROM t WHERE bookmark = {literal(name)}", t=posts_by_bookmark), study_span)


LOOKUPS = (
    Lookup(
        "user",
        "posts",
        "Posts",
        "SELECT bookmark, tags, posted_at FROM posts_by_user WHERE user_id = $name",
        position=30,
        order="posted_at DESC, bookmark",
    ),
    Lookup(
        "user",
        "tags",
        "Tags",
        """SELECT tag, count(*) AS posts
           FROM (SELECT unnest(tags) AS tag FROM posts_by_user WHERE user_id = $name) GROUP BY tag""",
        position=20,
        form="chips",
        order="posts DESC, tag",
    ),
    Lookup(
        "tag",
        "bookmarks",
        "Bookmarks",
        f"""SELECT bookmark, count(*) AS users, max(posted_at) AS latest FROM posts_by_tag
            WHERE tag = $name AND NOT {is_placeholder_sql()} GROUP BY bookmark""",
        position=40,
        caption="By the users who gave them this tag.",
        order="users DESC, latest DESC, bookmark",
        count="SELECT bookmarks FROM tag_popularity WHERE tag = $name LIMIT 1",
    ),
    Lookup(
        "tag",
        "first_users",
        "First users",
        """SELECT user_id, min(posted_at) AS first_used, count(*) AS posts FROM posts_by_tag
           WHERE tag = $name GROUP BY user_id""",
        position=50,
        order="first_used, user_id",
        count="SELECT users FROM tag_popularity WHERE tag = $name LIMIT 1",
    ),
    Lookup(
        "bookmark",
        "saves",
        "Saves over time",
        _saves_over_time,
        position=10,
        form="chart",
        order="period",
        draw=lambda rows, snapshot: history_chart(rows.pl(), snapshot.terms("Saves")),
    ),
    Lookup(
        "bookmark",
        "savers",
        "Who saved it",
        "SELECT user_id, posted_at, tags FROM posts_by_bookmark WHERE bookmark = $name",
        position=20,
        order="posted_at, user_id",
        first_rows=12,
    ),
    Lookup(
        "bookmark",
        "tags",
        "Their tags",
        """SELECT tag, count(*) AS users
           FROM (SELECT unnest(tags) AS tag FROM posts_by_bookmark WHERE bookmark = $name) GROUP BY tag""",
        position=30,
        form="chips",
        order="users DESC, tag",
    ),
)
