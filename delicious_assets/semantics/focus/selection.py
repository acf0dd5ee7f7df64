"""Functions that choose focus tags and select the real posts that carry them."""

from collections.abc import Sequence
from unicodedata import normalize

import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, Rows, literal, sql
from delicious_assets.errors import InputError, TooLittleData
from delicious_assets.semantics.focus.settings import DEFAULTS
from delicious_assets.semantics.posts import NamedPosts, TagPosts


def normalize_tag(tag: str) -> str:
    """Normalise a typed tag to the form in which posts store it: stripped, lower case and Unicode NFC."""
    return normalize("NFC", tag.strip().lower())


def choose_tags(
    tag_popularity: Rows, *, tags: Sequence[str] = (), ranks: Sequence[int] = DEFAULTS.ranks
) -> pl.DataFrame:
    """Pick the focus tags: those named in `tags` or, if there are none, those at the given popularity ranks.

    Returns network, tag, rank and posts. A tag whose count of posts is zero can be chosen only by name.
    """
    wanted = {"tag": pl.Series([normalize_tag(tag) for tag in tags], dtype=pl.String)}
    return sql(
        f"""
        SELECT 'tag:' || tag AS network, tag, rank, posts
        FROM (SELECT tag, posts, row_number() OVER (ORDER BY posts DESC, tag) AS rank FROM popularity)
        SEMI JOIN wanted USING ({"tag" if tags else "rank"}) WHERE {bool(tags)} OR posts > 0 ORDER BY rank
        """,
        popularity=tag_popularity,
        wanted=pl.DataFrame(wanted if tags else {"rank": pl.Series(ranks, dtype=pl.Int64)}),
    ).pl()


def select_focus_posts(posts: Rows, tags: Sequence[str], *, max_tags: int = DEFAULTS.max_tags) -> Query:
    """Select the posts that carry each of `tags`, numbered in time order, as rows of the `focus_posts` table.

    Posts at one instant are ordered by user and bookmark. One with over `max_tags` tags is marked as
    oversized and takes the position of the post before it.
    """
    wanted = ", ".join(map(literal, tags))
    # One test for each tag is far faster than one test against the whole list.
    holds_any = " OR ".join(f"list_contains(tags, {literal(tag)})" for tag in tags) or "false"
    return sql(
        f"""
        SELECT 'tag:' || focus AS network, focus, user_id, bookmark, posted_at,
               len(tags) > {max_tags:d} AS is_oversized,
               sum((len(tags) <= {max_tags:d})::INTEGER) OVER (
                   PARTITION BY focus ORDER BY posted_at, user_id, bookmark ROWS UNBOUNDED PRECEDING
               )::BIGINT AS position,
               list_sort(list_filter(tags, lambda tag: tag <> focus)) AS tags
        FROM (
            SELECT *, unnest(list_intersect(tags, [{wanted}]::VARCHAR[])) AS focus
            FROM (SELECT user_id, bookmark, posted_at, tags FROM posts WHERE {holds_any})
        )
        """,
        posts=posts,
    )


@analysis(posts="user_id bookmark tags posted_at")
def tag_posts(posts: Rows, tag: str, *, max_tags: int = DEFAULTS.max_tags) -> NamedPosts:
    """Select and encode the posts that carry one tag, ready for `measure` and `fit_tag`."""
    rows = sql(
        "FROM focus_posts WHERE NOT is_oversized",
        focus_posts=select_focus_posts(posts, [normalize_tag(tag)], max_tags=max_tags),
    ).pl()
    if rows.is_empty():
        raise TooLittleData(f"No post of up to {max_tags} tags has the tag {tag!r}.")
    return NamedPosts.read(rows)


def as_tag_posts(
    posts: TagPosts | NamedPosts | Rows, tag: str | None, *, max_tags: int = DEFAULTS.max_tags
) -> TagPosts:
    """Convert an analysis's input to `TagPosts`. From a frame of posts, select those that carry `tag`."""
    if isinstance(posts, TagPosts | NamedPosts):
        return posts if isinstance(posts, TagPosts) else posts.posts
    if tag is None:
        raise InputError("Name the tag to study, as the second argument.")
    return tag_posts(posts, tag, max_tags=max_tags).posts


def post_lengths(posts: Rows, tags: Sequence[str], *, max_tags: int = DEFAULTS.max_tags) -> Query:
    """Count each tag's posts by their number of other tags, as rows of tag, length and posts."""
    return sql(
        """
        SELECT focus AS tag, len(tags) AS length, count(*) AS posts
        FROM focus_posts WHERE NOT is_oversized GROUP BY ALL
        """,
        focus_posts=select_focus_posts(posts, tags, max_tags=max_tags),
    )


def oversized_posts(posts: Rows, *, max_tags: int = DEFAULTS.max_tags) -> Query:
    """Select the posts with more than `max_tags` tags: user_id, bookmark, posted_at and the number of tags.

    Networks leave them out, because one post with 5,000 tags would add 12.5 million pairs.
    """
    return sql(
        f"SELECT user_id, bookmark, posted_at, len(tags) AS tags FROM posts WHERE len(tags) > {max_tags:d}",
        posts=posts,
    )
