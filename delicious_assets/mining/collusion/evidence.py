"""This module collects the posts that are the evidence for each ring."""

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.month_ends import MONTH_END_DAYS


def ring_evidence(items: Items, messages: Rows | None, members: pl.DataFrame) -> Query:
    """Return the rows of collusion_evidence: each post that is part of one of a ring's waves.

    A wave is a series of posts of one item, or of one rare set of tags, by two or more members. It continues
    while each post is in the same month as the previous one or within 14 days of it. A text's wave has no
    such limit, and a tag set's continues only within an hour. There is one row per post, not per pair of
    posts, so that a large ring's evidence does not grow quadratically.
    """
    own = spill(sql("FROM items SEMI JOIN members USING (user_id)", items=items.rows, members=members))
    saves = sql("SELECT *, bookmark AS item FROM own JOIN members USING (user_id)", own=own, members=members)
    is_near = f"month = lag(month) OVER item OR gap <= {MONTH_END_DAYS * DAY}"
    uses = sql(
        """SELECT ring, user_id, bookmark, posted_at, month, tag_set AS item
        FROM close JOIN members USING (user_id) WHERE tag_set IS NOT NULL""",
        close=items.close,
        members=members,
    )
    found = sql(
        """
        WITH wave_posts AS MATERIALIZED (
            SELECT * EXCLUDE (item), false AS is_by_tags FROM by_item
            UNION ALL SELECT * EXCLUDE (item), true
            FROM by_tags ANTI JOIN by_item USING (ring, user_id, bookmark)
        ), saves AS (
            SELECT month, bookmark, count(*) AS savers
            FROM items SEMI JOIN wave_posts USING (month, bookmark)
            GROUP BY ALL
        ), waves AS (
            SELECT ring, is_by_tags, first_post, sum(savers)::BIGINT AS savers,
                row_number() OVER (PARTITION BY ring ORDER BY first_post, is_by_tags) AS wave
            FROM (SELECT DISTINCT ring, is_by_tags, first_post, month, bookmark FROM wave_posts)
            JOIN saves USING (month, bookmark)
            GROUP BY ring, is_by_tags, first_post
        )
        SELECT ring, wave, if(is_by_tags, 'tags', kind) AS kind, bookmark AS item_key, tags, message_id,
            wave_posts.month, saved AS bookmark, user_id, wave_posts.posted_at, place, gap_seconds, members,
            savers
        FROM wave_posts JOIN waves USING (ring, is_by_tags, first_post) JOIN own USING (user_id, bookmark)
        """,
        items=items.rows,
        own=own,
        by_item=_posts_in_waves(saves, f"{is_near} OR (kind = 'text' AND gap IS NOT NULL)"),
        by_tags=_posts_in_waves(uses, f"gap <= {HOUR}"),
    )
    return _with_readable_items(found, messages)


def _with_readable_items(evidence: Query, messages: Rows | None) -> Query:
    """Replace each row's item_key and tags with `item`, which a person can read, and add `shared`.

    A member who posts one bookmark twice in a wave of tags keeps the first row.
    """
    if messages is None:
        messages = pl.DataFrame(schema=dict.fromkeys(["user_id", "message_id", "text"], pl.String))
    return sql(
        """
        WITH keyed AS MATERIALIZED (
            SELECT *, item_key[strpos(item_key, ':') + 1:] AS id FROM evidence
            QUALIFY row_number() OVER (
                PARTITION BY ring, wave, user_id, bookmark ORDER BY posted_at, message_id) = 1
        ), originals AS (
            SELECT message_id AS id, min(text) AS original FROM messages
            WHERE message_id IN (SELECT id FROM keyed WHERE kind = 'repost') GROUP BY ALL
        )
        SELECT keyed.* EXCLUDE (item_key, tags, id),
            if(kind IN ('link', 'repost'), 'bookmark', kind) AS shared,
            CASE kind WHEN 'link' THEN bookmark WHEN 'tags' THEN array_to_string(keyed.tags, ', ')
                WHEN 'text' THEN text WHEN 'repost' THEN coalesce(original, id) ELSE id END AS item
        FROM keyed LEFT JOIN messages USING (user_id, message_id) LEFT JOIN originals USING (id)
        """,
        evidence=evidence,
        messages=messages,
    )


def _posts_in_waves(posts: Rows, continues_wave: str) -> Query:
    """Split each ring's posts of an item into waves, and return those in waves of two or more members.

    `continues_wave` is an SQL condition on `gap`, the microseconds since the item's previous post. The rows
    gain first_post (which identifies the wave), members, place and gap_seconds.
    """
    in_order = "item AS (PARTITION BY ring, item ORDER BY posted_at, user_id, bookmark)"
    found = sql(
        f"""
        WITH gaps AS (
            SELECT *, epoch_us(posted_at) - lag(epoch_us(posted_at)) OVER item AS gap,
                NOT coalesce({continues_wave}, false) AS starts_wave
            FROM posts WINDOW {in_order}
        ), numbered AS (
            SELECT *, count_if(starts_wave) OVER item AS run FROM gaps WINDOW {in_order}
        )
        SELECT ring, user_id, bookmark, posted_at, month, item,
            min({{time: epoch_us(posted_at), user_id: user_id, bookmark: bookmark}}) OVER wave AS first_post,
            count(DISTINCT user_id) OVER wave AS members,
            rank() OVER (wave ORDER BY posted_at) AS place,
            (epoch_us(posted_at) - min(epoch_us(posted_at)) OVER wave) / {SECOND} AS gap_seconds
        FROM numbered WINDOW wave AS (PARTITION BY ring, item, run)
        QUALIFY members > 1
        """,
        posts=posts,
    )
    return spill(found)
