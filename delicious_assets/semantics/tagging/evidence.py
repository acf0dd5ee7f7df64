"""This module reads the earlier posts that suggestions are made from, and counts the cues in them."""

from dataclasses import dataclass

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql

MAX_USER_POSTS, _MAX_BOOKMARK_POSTS = 300, 100
"""Only this many of a user's, and of a bookmark's, latest posts are read."""
COMPARED_POSTS = 30
"""This many of a user's latest posts are compared with other users' posts of the same bookmarks."""
MAX_TAGS_PER_POST = 30
_TAGS_PER_CUE, _POPULAR_TAGS = 25, 2000
# This is added to each cue's number of posts, so that a single post does not give a share of 1.
_SHRINKAGE = 2

ALL_POSTS_CUE, ALL_USERS_CUE = "posts", "users"
"""These two special cues give a tag's share of all posts, and of all users."""
LATEST_FIRST = "posted_at DESC, hash(user_id || bookmark), user_id, bookmark"
"""This ORDER BY puts the latest post first. A hash breaks ties, so that they favour no user or bookmark."""


@dataclass(frozen=True)
class TagHistory:
    """A history holds the tagged posts, sorted once by user and once by bookmark, and `tag_cues`."""

    by_user: Rows
    by_bookmark: Rows
    cues: Rows

    def restrict_to(self, requests: pl.DataFrame) -> "TagHistory":
        """Return only the posts that these requests need, so that each batch need not scan all posts."""
        own = spill(self._latest_user_posts(requests))
        wanted = sql(
            f"""SELECT bookmark FROM requests UNION
                SELECT own.bookmark FROM own JOIN requests USING (user_id)
                WHERE place - skip BETWEEN 1 AND {COMPARED_POSTS}""",
            own=own,
            requests=requests,
        )
        return TagHistory(
            sql("SELECT * EXCLUDE (place) FROM t", t=own),
            spill(self._latest_bookmark_posts(wanted.pl())),
            self.cues,
        )

    def user_posts(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Load the latest posts of the requests' users, with `place` (1 is latest), `site` and `second`."""
        posts = sql(
            f"SELECT *, {_site_sql('bookmark')} AS site, epoch(posted_at) AS second FROM t",
            t=self._latest_user_posts(requests),
        )
        return posts.pl().sort("user_id", "place")

    def bookmark_posts(self, bookmarks: pl.Series) -> pl.DataFrame:
        """Load the bookmark, user_id and tags of the latest posts of these bookmarks."""
        posts = self._latest_bookmark_posts(bookmarks.unique().to_frame("bookmark"))
        return sql("SELECT bookmark, user_id, tags FROM t", t=posts).pl().sort("bookmark", "user_id")

    def _latest_user_posts(self, requests: pl.DataFrame) -> Query:
        """Select the latest posts of the requests' users, with enough extra to make up for any `skip`."""
        return sql(
            f"""SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY {LATEST_FIRST}) AS place
                FROM posts SEMI JOIN requests USING (user_id)
                QUALIFY place <= {MAX_USER_POSTS} + (SELECT coalesce(max(skip), 0) FROM requests)""",
            posts=self.by_user,
            requests=requests.select("user_id", "skip"),
        )

    def _latest_bookmark_posts(self, wanted: pl.DataFrame) -> Query:
        """Select the latest posts of each wanted bookmark, up to a fixed number."""
        return sql(
            f"""FROM posts SEMI JOIN wanted USING (bookmark)
                QUALIFY row_number() OVER (PARTITION BY bookmark ORDER BY {LATEST_FIRST})
                    <= {_MAX_BOOKMARK_POSTS}""",
            posts=self.by_bookmark,
            wanted=wanted,
        )

    def cue_rows(self, cues: pl.Series) -> pl.DataFrame:
        """Load the rows of `tag_cues` (cue, tag, share) for these cues."""
        return sql(
            "FROM cues SEMI JOIN wanted USING (cue)", cues=self.cues, wanted=cues.unique().to_frame("cue")
        ).pl()


def posts_with_tags(posts: Rows) -> Query:
    """Select the posts that have tags, keeping the first `MAX_TAGS_PER_POST` tags of each."""
    return sql(
        f"""SELECT user_id, bookmark, (tags::VARCHAR[])[:{MAX_TAGS_PER_POST}] AS tags, posted_at
            FROM posts WHERE len(tags) > 0""",
        posts=posts,
    )


def with_url_parts(requests: pl.DataFrame) -> pl.DataFrame:
    """Add the columns `site` and `words`, which hold the host and the words of each bookmark's URL."""
    url_parts = sql(
        f"""SELECT bookmark, {_site_sql("bookmark")} AS site, {_words_sql("bookmark")} AS words
            FROM (SELECT DISTINCT bookmark FROM requests)""",
        requests=requests.select("bookmark"),
    )
    return requests.join(url_parts.pl(), on="bookmark", maintain_order="left")


def count_cues(posts: Rows) -> Query:
    """Count the tags that most often come with each tag, site and URL word. Return cue, tag and share."""
    return sql(
        f"""WITH cued AS (
                SELECT tags, unnest(
                    ['{ALL_POSTS_CUE}', 'site:' || {_site_sql("bookmark")}]
                    || list_transform(tags, lambda t: 'tag:' || t)
                    || list_transform({_words_sql("bookmark")}, lambda w: 'word:' || w)) AS cue
                FROM posts
                UNION ALL SELECT list(DISTINCT tag), '{ALL_USERS_CUE}'
                FROM (SELECT user_id, unnest(tags) AS tag FROM posts) GROUP BY user_id),
            totals AS (SELECT cue, count(*) AS total FROM cued WHERE cue IS NOT NULL GROUP BY ALL),
            pairs AS (
                SELECT cue, tag, count(*) AS uses FROM (SELECT cue, unnest(tags) AS tag FROM cued)
                WHERE cue <> 'tag:' || tag GROUP BY ALL)
            SELECT cue, tag, uses / (total + {_SHRINKAGE}) AS share FROM pairs JOIN totals USING (cue)
            QUALIFY row_number() OVER (PARTITION BY cue ORDER BY uses DESC, tag)
                <= if(cue IN ('{ALL_POSTS_CUE}', '{ALL_USERS_CUE}'), {_POPULAR_TAGS}, {_TAGS_PER_CUE})""",
        posts=posts,
    )


def _site_sql(bookmark: str) -> str:
    """Return SQL for a URL's host without "www.", which is null unless the URL is HTTP or HTTPS."""
    return rf"nullif(regexp_extract(lower({bookmark}), '^https?://(?:www\.)?([^/?#]+)', 1), '')"


def _words_sql(bookmark: str) -> str:
    """Return SQL for the list of distinct lower-case words, of two or more letters, in a URL."""
    return rf"""list_distinct(regexp_extract_all(
        regexp_replace(lower({bookmark}), '^https?://(www\.)?', ''), '\pL[\pL\pM]+')[:{MAX_TAGS_PER_POST}])"""
