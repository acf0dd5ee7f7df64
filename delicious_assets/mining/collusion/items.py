"""This module turns posts and messages into items, the things that two accounts can have in common.

An item is a link, a reposted message, an image or a text. It takes the place of the bookmark in every test.
Each message counts by one item only, so that its link, image and text are not three pieces of evidence.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from delicious_assets.common.counts import monthly_activity
from delicious_assets.compute.engine import Query, Rows, has_column, spill, sql
from delicious_assets.compute.months import CacheKey, Columns, Key, MonthCache, summarize_by_month
from delicious_assets.mining.collusion.census import Census, take_census
from delicious_assets.mining.collusion.close_posts import find_close_posts
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.settings import CollusionSettings

# A message counts by the item that another account posted within the shortest of these spans. But an
# item that the account puts in several messages, such as its shop's link, gives way to one that it does not.
_NEARNESS = (60 * SECOND, HOUR, 14 * DAY)
# Between items that are equally near, the earlier kind is chosen.
_KINDS = ["repost", "text", "link", "image"]


@dataclass(frozen=True, eq=False)
class Items:
    """This holds what the search tests: one row for each message, and for each post that is no message."""

    rows: Query
    """The columns are month, user_id, posted_at, tags, message_id, kind and these:

    bookmark: the item's key, which each user has once
    saved:    the bookmark of the post that the row stands for
    has_text: whether the message has a text that is long enough to compare
    has_link: whether it has a link
    """
    close: Rows
    """These are the rows that could be co-shares, as in the table close_posts."""
    census: Census
    has_messages: bool

    @classmethod
    def from_posts(cls, posts: Rows, close: Rows, census: Census) -> "Items":
        """Take each post's bookmark as its item, for a study without messages."""
        return cls(_post_items(posts), close, census, has_messages=False)

    @classmethod
    def from_messages(
        cls, posts: Rows, messages: Rows, copies: Rows, settings: CollusionSettings, cache: MonthCache
    ) -> "Items":
        """Choose each message's item, and keep the posts that no message gave. `copies` is text_copies."""
        rows = spill(_message_items(posts, messages, copies))
        census = take_census(spill(monthly_activity(rows)))
        close = summarize_by_month(
            cache_by_content(rows, cache),
            "close",
            rows,
            lambda months: find_close_posts(months, settings=settings),
            dict.fromkeys(census.months["month"], settings.crowd),
        )
        return cls(rows, close, census, has_messages=True)

    def without_reposts(self) -> Query:
        """Return the rows with every repost made an item of its own, which nobody shares.

        People who follow the same accounts repost the same messages month after month, so only the timing of
        reposts, or a whole group's agreement, is evidence.
        """
        return sql(
            "SELECT * REPLACE (if(kind = 'repost', bookmark || '/' || user_id, bookmark) AS bookmark) FROM t",
            t=self.rows,
        )


def cache_by_content(items: Query, cache: MonthCache) -> MonthCache:
    """Return a cache whose keys also cover these items, which can change while a month's posts do not."""
    digests = dict(
        sql(
            """SELECT month, sum(hash(user_id, bookmark, posted_at, tags))::VARCHAR FROM items
               GROUP BY month ORDER BY month""",
            items=items,
        )
        .pl()
        .rows()
    )

    def keyed(
        kind: str, needs: Mapping[Key, CacheKey], work: Callable[[list[Key]], Iterable[Columns]]
    ) -> Iterator[Columns]:
        """Ask the cache, with the digests of each key's months among its facts."""
        keys = {
            key: CacheKey(first, last, [facts, [digests[m] for m in digests if first <= m <= last]])
            for key, (first, last, facts) in needs.items()
        }
        return cache(kind, keys, work)

    return keyed


def _post_items(posts: Rows) -> Query:
    """Return the posts with the columns of `Items.rows`."""
    return sql(
        f"""SELECT month, user_id::VARCHAR AS user_id, bookmark::VARCHAR AS bookmark, posted_at,
                {"tags" if has_column(posts, "tags") else "[]"}::VARCHAR[] AS tags,
                NULL::VARCHAR AS message_id, 'link' AS kind, bookmark::VARCHAR AS saved, false AS has_text,
                true AS has_link
            FROM posts""",
        posts=posts,
    )


def _message_items(posts: Rows, messages: Rows, copies: Rows) -> Query:
    """Return the columns of `Items.rows` for each message, and for each post that no message gave.

    Only an account's first use of an item counts. A message with nothing new is an item of its own. A repost
    is matched only with other reposts, since the author of a message does not choose who reposts it.
    """
    nearness = " + ".join(f"(gap > {span})::INTEGER" for span in _NEARNESS)
    plain = """FROM posts ANTI JOIN (SELECT user_id, unnest(bookmarks) AS bookmark FROM messages)
        USING (user_id, bookmark)"""
    return sql(
        f"""
        WITH known AS NOT MATERIALIZED (FROM messages SEMI JOIN users USING (user_id)),
        own AS NOT MATERIALIZED (FROM known WHERE repost_of IS NULL),
        carried AS (
            SELECT user_id, message_id, posted_at, 'link' AS kind, unnest(links) AS item FROM own
            UNION ALL SELECT user_id, message_id, posted_at, 'image', 'image:' || unnest(media) FROM own
            UNION ALL SELECT user_id, message_id, posted_at, 'text', 'text:' || text_id
                FROM own JOIN copies USING (user_id, message_id) WHERE explanation IS NULL
            UNION ALL SELECT user_id, message_id, posted_at, 'repost', 'repost:' || repost_of
                FROM known WHERE repost_of IS NOT NULL
        ), first_uses AS MATERIALIZED (
            SELECT user_id, item, min(posted_at) AS posted_at, count(*) > 1 AS is_repeated,
                arg_min(message_id, (posted_at, message_id)) AS message_id,
                arg_min(kind, (posted_at, message_id, kind)) AS kind
            FROM carried ANTI JOIN (SELECT user_id, bookmark AS item FROM plain) USING (user_id, item)
            GROUP BY user_id, item
        ), choices AS MATERIALIZED (
            -- Most messages have one item, and only the others need their items' gaps.
            SELECT user_id, message_id FROM first_uses GROUP BY ALL HAVING count(*) > 1
        ), gaps AS (
            SELECT *, epoch_us(posted_at) AS time,
                least(time - lag(time) OVER uses, lead(time) OVER uses - time) AS gap
            FROM (
                FROM first_uses UNION ALL BY NAME SELECT user_id, bookmark AS item, posted_at FROM plain
            ) SEMI JOIN (FROM first_uses SEMI JOIN choices USING (user_id, message_id)) USING (item)
            WINDOW uses AS (PARTITION BY item ORDER BY posted_at)
        ), chosen AS (
            SELECT user_id, message_id, kind, item FROM first_uses
            ANTI JOIN choices USING (user_id, message_id)
            UNION ALL
            SELECT user_id, message_id, kind, item FROM gaps SEMI JOIN choices USING (user_id, message_id)
            QUALIFY row_number() OVER (
                PARTITION BY user_id, message_id
                ORDER BY gap > {_NEARNESS[-1]} NULLS LAST, is_repeated, {nearness},
                    list_position({_KINDS}, kind), item) = 1
        )
        SELECT month, user_id, coalesce(item, 'own:' || user_id || '/' || message_id) AS bookmark, posted_at,
            if(repost_of IS NULL, tags, []) AS tags, message_id, kind,
            if(kind = 'link', item, coalesce(bookmarks[1], '')) AS saved, fingerprint IS NOT NULL AS has_text,
            len(links) > 0 AS has_link
        FROM known LEFT JOIN chosen USING (user_id, message_id)
        UNION ALL BY NAME FROM plain
        """,
        users=spill(sql("SELECT DISTINCT user_id::VARCHAR AS user_id FROM posts", posts=posts)),
        plain=spill(sql(plain, posts=_post_items(posts), messages=messages)),
        messages=messages,
        copies=copies,
    )
