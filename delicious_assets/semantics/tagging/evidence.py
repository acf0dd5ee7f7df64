"""What suggestions are made from, and the part of it that some requests need."""

from dataclasses import dataclass

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql

USER_POSTS, _BOOKMARK_POSTS = 300, 100
"""The latest posts that are read."""
COMPARED_POSTS = 30
"""Those of a user's whose bookmarks are looked up too."""
TAGS_READ = 30
_TAGS_OF_A_CUE, _POPULAR_TAGS = 25, 2000
# As if a cue had so many more posts, so that one post is not certainty.
_SHRINKAGE = 2

POSTS, USERS = "posts", "users"
"""The cues for a tag's share of all posts, and of all users."""
LATEST_FIRST = "posted_at DESC, hash(user_id || bookmark), user_id, bookmark"
"""Posts at one instant stand in an order that says nothing about them."""


@dataclass(frozen=True)
class TagHistory:
    """The tagged posts, sorted by user and by bookmark, and the table `tag_cues`."""

    by_user: Rows
    by_bookmark: Rows
    cues: Rows

    def narrowed(self, requests: pl.DataFrame) -> "TagHistory":
        """What these requests need, so that their batches do not each read all posts."""
        own = spill(self._latest_of_users(requests))
        wanted = sql(
            f"""SELECT bookmark FROM requests UNION
                SELECT own.bookmark FROM own JOIN requests USING (user_id)
                WHERE place - skip BETWEEN 1 AND {COMPARED_POSTS}""",
            own=own,
            requests=requests,
        )
        return TagHistory(
            sql("SELECT * EXCLUDE (place) FROM t", t=own),
            spill(self._latest_of_bookmarks(wanted.pl())),
            self.cues,
        )

    def of_users(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Each user's posts from the latest, with enough more for the requests that `skip` some."""
        posts = sql(
            f"SELECT *, {_site('bookmark')} AS site, epoch(posted_at) AS second FROM t",
            t=self._latest_of_users(requests),
        )
        return posts.pl().sort("user_id", "place")

    def of_bookmarks(self, bookmarks: pl.Series) -> pl.DataFrame:
        posts = self._latest_of_bookmarks(bookmarks.unique().to_frame("bookmark"))
        return sql("SELECT bookmark, user_id, tags FROM t", t=posts).pl().sort("bookmark", "user_id")

    def _latest_of_users(self, requests: pl.DataFrame) -> Query:
        return sql(
            f"""SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY {LATEST_FIRST}) AS place
                FROM posts SEMI JOIN requests USING (user_id)
                QUALIFY place <= {USER_POSTS} + (SELECT coalesce(max(skip), 0) FROM requests)""",
            posts=self.by_user,
            requests=requests.select("user_id", "skip"),
        )

    def _latest_of_bookmarks(self, wanted: pl.DataFrame) -> Query:
        return sql(
            f"""FROM posts SEMI JOIN wanted USING (bookmark)
                QUALIFY row_number() OVER (PARTITION BY bookmark ORDER BY {LATEST_FIRST})
                    <= {_BOOKMARK_POSTS}""",
            posts=self.by_bookmark,
            wanted=wanted,
        )

    def of_cues(self, cues: pl.Series) -> pl.DataFrame:
        return sql(
            "FROM cues SEMI JOIN wanted USING (cue)", cues=self.cues, wanted=cues.unique().to_frame("cue")
        ).pl()


def tagged(posts: Rows) -> Query:
    """The posts that have tags, with the first few of them."""
    return sql(
        f"""SELECT user_id, bookmark, (tags::VARCHAR[])[:{TAGS_READ}] AS tags, posted_at
            FROM posts WHERE len(tags) > 0""",
        posts=posts,
    )


def with_address(requests: pl.DataFrame) -> pl.DataFrame:
    """With each bookmark's site and words."""
    found = sql(
        f"""SELECT bookmark, {_site("bookmark")} AS site, {_words("bookmark")} AS words
            FROM (SELECT DISTINCT bookmark FROM requests)""",
        requests=requests.select("bookmark"),
    )
    return requests.join(found.pl(), on="bookmark", maintain_order="left")


def count_cues(posts: Rows) -> Query:
    """For each tag, site and word of an address, the tags that most often come with it."""
    return sql(
        f"""WITH cued AS (
                SELECT tags, unnest(
                    ['{POSTS}', 'site:' || {_site("bookmark")}] || list_transform(tags, lambda t: 'tag:' || t)
                    || list_transform({_words("bookmark")}, lambda w: 'word:' || w)) AS cue
                FROM posts
                UNION ALL SELECT list(DISTINCT tag), '{USERS}'
                FROM (SELECT user_id, unnest(tags) AS tag FROM posts) GROUP BY user_id),
            totals AS (SELECT cue, count(*) AS total FROM cued WHERE cue IS NOT NULL GROUP BY ALL),
            pairs AS (
                SELECT cue, tag, count(*) AS uses FROM (SELECT cue, unnest(tags) AS tag FROM cued)
                WHERE cue <> 'tag:' || tag GROUP BY ALL)
            SELECT cue, tag, uses / (total + {_SHRINKAGE}) AS share FROM pairs JOIN totals USING (cue)
            QUALIFY row_number() OVER (PARTITION BY cue ORDER BY uses DESC, tag)
                <= if(cue IN ('{POSTS}', '{USERS}'), {_POPULAR_TAGS}, {_TAGS_OF_A_CUE})""",
        posts=posts,
    )


def _site(bookmark: str) -> str:
    return rf"nullif(regexp_extract(lower({bookmark}), '^https?://(?:www\.)?([^/?#]+)', 1), '')"


def _words(bookmark: str) -> str:
    return rf"""list_distinct(regexp_extract_all(
        regexp_replace(lower({bookmark}), '^https?://(www\.)?', ''), '\pL[\pL\pM]+')[:{TAGS_READ}])"""
