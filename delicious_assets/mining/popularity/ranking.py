"""Measures the popularity of users, bookmarks and tags (Chen et al. 2008, sections 2 and 3.1)."""

import polars as pl

from delicious_assets.common import counts
from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import tag_use
from delicious_assets.common.coverage import ACCOUNT_COLUMNS, FollowCoverage
from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.mining.popularity.settings import DEFAULTS, PopularitySettings

_NO_FOLLOWS = pl.DataFrame(schema={"fan_id": pl.String, "user_id": pl.String})
NO_EARLIER_SAVES = pl.DataFrame(schema={"bookmark": pl.String, "users": pl.Int64})
_NO_TITLES = pl.DataFrame(schema={"bookmark": pl.String, "title": pl.String})


def bookmark_popularity(bookmark_tags: tag_use.BookmarkTags, titles: Rows) -> Query:
    """Return each bookmark with its title, its number of savers (users) and its top_tags."""
    return sql(
        f"""SELECT bookmark, title, users, top_tags FROM bookmarks LEFT JOIN titles USING (bookmark)
            WHERE NOT {is_placeholder_sql()}""",
        bookmarks=bookmark_tags.bookmarks,
        titles=titles,
    )


def message_popularity(bookmark_tags: tag_use.BookmarkTags, titles: Rows) -> Query:
    """Return the messages that several users shared, as bookmark (the placeholder), text, users, top_tags."""
    return sql(
        f"""SELECT bookmark, title AS text, users, top_tags FROM bookmarks LEFT JOIN titles USING (bookmark)
            WHERE {is_placeholder_sql()} AND users > 1""",
        bookmarks=bookmark_tags.bookmarks,
        titles=titles,
    )


def tag_popularity(bookmark_tags: tag_use.BookmarkTags, user_tags: Rows) -> Query:
    """Count each tag's posts, bookmarks and users, and its posts without its heaviest user (other_posts)."""
    return sql(
        """FROM tags JOIN (
               SELECT tag, count(*) AS users, (sum(posts) - max(posts))::BIGINT AS other_posts
               FROM user_tags GROUP BY ALL
           ) USING (tag)""",
        tags=bookmark_tags.tags,
        user_tags=user_tags,
    )


def early_finds(
    posts: Rows, bookmarks: Rows, earlier_saves: Rows = NO_EARLIER_SAVES, *, early: int = DEFAULTS.early
) -> Query:
    """Return the first `early` saves of each bookmark that went on to have more savers than that.

    The columns are user_id, bookmark, place, users and posted_at. This is section 3.3 of the paper. Saves at
    the same instant share a place, so row order cannot change the result. `earlier_saves` (bookmark, users)
    counts the savers before these posts begin.
    """
    return sql(
        f"""WITH saves AS NOT MATERIALIZED (
                SELECT user_id, bookmark, users, earlier, posted_at
                FROM posts JOIN popular USING (bookmark) WHERE earlier < {early:d}
            ), last_early AS (
                SELECT bookmark, min(posted_at, {early:d})[{early:d} - min(earlier)] AS deadline
                FROM saves GROUP BY bookmark
            )
            SELECT user_id, bookmark,
                   earlier + rank() OVER (PARTITION BY bookmark ORDER BY posted_at) AS place, users, posted_at
            FROM saves JOIN last_early USING (bookmark) WHERE posted_at <= deadline""",
        posts=posts,
        popular=_popular_bookmarks(bookmarks, earlier_saves, early),
    )


def early_adoptions(
    posts: Rows,
    bookmarks: Rows,
    finds: Rows,
    earlier_saves: Rows = NO_EARLIER_SAVES,
    *,
    early: int = DEFAULTS.early,
) -> Query:
    """Count, per user, the bookmarks that they were among the first to save.

    early_finds counts those in `finds`. early_adoptions adds every save of a bookmark that never had more
    than `early` savers. A study's only user has nobody to be earlier than, and gets no row.
    """
    return sql(
        """SELECT user_id, count(*) AS early_adoptions, count(*) FILTER (is_find) AS early_finds FROM (
               SELECT user_id, false AS is_find FROM posts ANTI JOIN popular USING (bookmark)
               UNION ALL SELECT user_id, true FROM finds
           ) GROUP BY user_id QUALIFY count(*) OVER () > 1 OR early_finds > 0""",
        posts=posts,
        popular=_popular_bookmarks(bookmarks, earlier_saves, early),
        finds=finds,
    )


def _popular_bookmarks(bookmarks: Rows, earlier_saves: Rows, early: int) -> Query:
    """Return the bookmarks with over `early` savers: bookmark, earlier (before the window) and users (in
    all).
    """
    return sql(
        f"""FROM (
                SELECT bookmark, coalesce(before.users, 0) AS earlier, bookmarks.users + earlier AS users
                FROM bookmarks LEFT JOIN before USING (bookmark)
            ) WHERE users > {early:d}""",
        bookmarks=bookmarks,
        before=earlier_saves,
    )


def user_popularity(
    monthly_activity: Rows,
    follows: Rows,
    adoptions: Rows,
    user_tags: Rows,
    *,
    accounts: Rows | None = None,
    top: int = DEFAULTS.user_tags,
) -> Query:
    """Rank everyone who posts, follows or is followed by their fans. Equal fans share the best rank.

    The columns are user_id, fans, posts, early_adoptions, early_finds, rank and top_tags.
    """
    users = sql(
        """SELECT user_id, sum(fans)::BIGINT AS fans, sum(posts)::BIGINT AS posts FROM (
               SELECT user_id, 0 AS fans, posts FROM activity
               UNION ALL SELECT user_id, 1, 0 FROM follows
               UNION ALL SELECT fan_id, 0, 0 FROM follows
           ) GROUP BY ALL""",
        activity=monthly_activity,
        follows=follows,
    )
    if known_fans := FollowCoverage(follows, accounts).fans():
        text = "SELECT user_id, known.fans, posts FROM users LEFT JOIN known USING (user_id)"
        users = sql(text, users=users, known=known_fans)
    return sql(
        """SELECT user_id, fans, posts, coalesce(early_adoptions, 0) AS early_adoptions,
                  coalesce(early_finds, 0) AS early_finds,
                  if(fans IS NULL, NULL, rank() OVER (ORDER BY fans DESC NULLS LAST)) AS rank,
                  coalesce(top_tags, []) AS top_tags
           FROM users LEFT JOIN adoptions USING (user_id) LEFT JOIN tops USING (user_id)""",
        users=users,
        adoptions=adoptions,
        tops=sql(
            f"SELECT user_id, list(tag ORDER BY rank) AS top_tags FROM t WHERE rank <= {top:d} GROUP BY ALL",
            t=user_tags,
        ),
    )


class Rankings(Result):
    """Holds the paper's Tables 1 to 3 in full, each with the most popular first."""

    users: pl.DataFrame
    bookmarks: pl.DataFrame
    tags: pl.DataFrame


@analysis(posts="user_id bookmark tags posted_at month", follows="fan_id user_id", accounts=ACCOUNT_COLUMNS)
def rankings(
    posts: Rows,
    follows: Rows | None = None,
    *,
    accounts: Rows | None = None,
    settings: PopularitySettings = DEFAULTS,
) -> Rankings:
    """Rank users, bookmarks and tags at once, for data that fit in memory.

    Without follows, nobody has a fan.
    """
    follows = _NO_FOLLOWS if follows is None else follows
    coded = code_posts(posts)
    user_tags, bookmark_tags = (
        tag_use.user_tags(coded),
        tag_use.bookmark_tags(coded, top=settings.bookmark_tags),
    )
    bookmarks = bookmark_popularity(bookmark_tags, _NO_TITLES).pl()
    finds = early_finds(posts, coded.bookmark_codes, early=settings.early)
    adoptions = early_adoptions(posts, coded.bookmark_codes, finds, early=settings.early)
    users = user_popularity(
        counts.monthly_activity(posts),
        follows,
        adoptions,
        user_tags,
        accounts=accounts,
        top=settings.user_tags,
    ).pl()
    tags = tag_popularity(bookmark_tags, user_tags).pl()
    return Rankings(
        users.sort("rank", "user_id", nulls_last=True),
        bookmarks.sort("users", "bookmark", descending=[True, False]),
        tags.sort("posts", "tag", descending=[True, False]),
    )
