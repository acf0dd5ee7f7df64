"""This module reads the earlier posts that suggestions are made from, and the texts of posts."""

from dataclasses import dataclass

import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, row_count, sql
from delicious_assets.compute.placeholders import PLACEHOLDER_PREFIX
from delicious_assets.errors import TooLittleData

MAX_USER_POSTS, MAX_BOOKMARK_POSTS = 300, 100
"""Only this many of a user's, and of a bookmark's, latest posts are read."""
_MAX_TAGS_PER_POST, _MIN_POSTS = 30, 100
LATEST_FIRST = "second DESC, tie"
"""This ORDER BY puts the latest post first. A hash breaks ties, so that they favour no user or bookmark."""
# A bookmark that is an id may have its address in the column `url` of `titles`.
_ADDRESS = (
    pl.when(pl.col("bookmark").str.contains("://|^message:"))
    .then("bookmark")
    .otherwise(pl.coalesce("url", "bookmark"))
)


@dataclass(frozen=True)
class TagHistory:
    """A history holds posts, as `posts_with_tags` gives them, in parts that are in memory or on disk.

    The parts of `by_user` hold the same posts as those of `by_bookmark`, perhaps in another order.
    """

    by_user: list[pl.DataFrame | Query]
    by_bookmark: list[pl.DataFrame | Query]

    def user_posts(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Load the latest posts of the requests' users, with enough extra to make up for any `skip`."""
        return _latest_posts(
            self.by_user, requests["user_id"], MAX_USER_POSTS + requests["skip"].to_numpy().max()
        )

    def bookmark_posts(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Load the latest posts of the requests' bookmarks."""
        return _latest_posts(self.by_bookmark, requests["bookmark"], MAX_BOOKMARK_POSTS)


def posts_with_tags(posts: Rows) -> Query:
    """Select the posts that have tags, cutting long lists short, with the columns that order them."""
    return sql(
        f"""SELECT user_id, bookmark, (tags::VARCHAR[])[:{_MAX_TAGS_PER_POST}] AS tags,
                epoch(posted_at) AS second, hash(user_id || bookmark) AS tie
            FROM posts WHERE len(tags) > 0""",
        posts=posts,
    )


def require_tagged_posts(posts: Rows) -> None:
    """Raise `TooLittleData` unless enough posts have tags to learn from."""
    count = row_count(sql(f"SELECT 1 FROM posts WHERE len(tags) > 0 LIMIT {_MIN_POSTS}", posts=posts))
    if not count:
        raise TooLittleData("No post has a tag.")
    if count < _MIN_POSTS:
        raise TooLittleData(f"Fewer than {_MIN_POSTS} posts have tags, so a fixed rule suggests tags.")


def with_texts(posts: pl.DataFrame, titles: Rows | None, messages: Rows | None) -> pl.DataFrame:
    """Add a post's `address` and `title`, and its first message's `text` and placeholder (`message`)."""
    blank, key = pl.lit(None, pl.String), ["user_id", "bookmark"]
    if titles is None:
        posts = posts.with_columns(address="bookmark", title=blank, message=blank, text=blank)
    else:
        found = rows_with(titles, posts["bookmark"]).select(
            "bookmark", pl.col("title", "url").cast(pl.String)
        )
        posts = posts.join(found, "bookmark", how="left", maintain_order="left")
        posts = posts.with_columns(address=_ADDRESS, message=blank, text=blank)
    if messages is None:
        return posts
    texts = sql(
        f"""SELECT user_id, bookmark, '{PLACEHOLDER_PREFIX}' || message_id AS message, text
            FROM (SELECT user_id, unnest(bookmarks) AS bookmark, message_id, text, posted_at
                  FROM messages WHERE text IS NOT NULL)
            SEMI JOIN posts USING (user_id, bookmark)
            QUALIFY row_number() OVER (PARTITION BY user_id, bookmark ORDER BY posted_at, message_id) = 1""",
        messages=messages,
        posts=posts.select(key),
    )
    posts = posts.drop("message", "text").join(texts.pl(), key, how="left", maintain_order="left")
    # The title of a message's own placeholder is only the start of the same text.
    return posts.with_columns(title=pl.when(pl.col("bookmark").ne_missing(pl.col("message"))).then("title"))


def rows_with(rows: Rows, names: pl.Series, condition: str = "") -> pl.DataFrame:
    """Load the rows that have one of the `names` in the column of the same name.

    `condition` is SQL that may only spare rows from being loaded: it does not apply to rows in memory.
    """
    key = names.name
    if isinstance(rows, pl.DataFrame):
        return rows.filter(rows[key] == names if len(names) == 1 else rows[key].is_in(names.implode()))
    # A literal lets DuckDB skip the row groups of other names, and is quicker to plan than a join.
    if len(names) == 1 and names[0]:
        return sql(f"FROM t WHERE {key} = {literal(names[0])} {condition}", t=rows).pl()
    return sql(f"FROM t SEMI JOIN wanted USING ({key}) {condition}", t=rows, wanted=names.to_frame()).pl()


def _latest_posts(parts: list[pl.DataFrame | Query], names: pl.Series, most: int) -> pl.DataFrame:
    """Load at least the `most` latest posts of each user or bookmark, in no order."""
    cap = f"QUALIFY row_number() OVER (PARTITION BY {names.name} ORDER BY {LATEST_FIRST}) <= {most}"
    return pl.concat(rows_with(part, names, cap) for part in (parts if names.count() else parts[:1]))
