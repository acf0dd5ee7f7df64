"""This module finds accounts that post one link, or one text, over and over."""

import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.months import MonthCache, summarize_by_month
from delicious_assets.mining.spam.settings import SpamSettings

# People announce a daily stream or open a weekly thread, so repeats count only above these paces.
_PER_DAY, _PER_DAY_IF_LITTLE_ELSE = 2, 0.5
# Thirty repeats at the slower pace touch at most this many months, so one of them has a fair share.
_MONTHS_PER_THIRTY = 4
NO_REPEATS = pl.DataFrame(
    schema={"user_id": pl.String, "repeats": pl.Int64, "repeat_seconds": pl.Float64, "link": pl.String}
)


def find_repeats(
    messages: Rows, months: list[str], thresholds: Rows, settings: SpamSettings, cache: MonthCache
) -> pl.DataFrame:
    """Return user_id, repeats, repeat_seconds and link for each account's most repeated link or text.

    `link` is null for a text. It takes `min_posts` repeats, at two a day. One every two days is enough if
    they are the account's `needed` posts, which means that it posts little else.
    """
    fewest = max(2, min(settings.min_posts, 30) // _MONTHS_PER_THIRTY)

    def candidates_of(some: Query) -> Query:
        """Return the month and user_id of the accounts that repeat something often within one month."""
        counted = f"""SELECT DISTINCT month, user_id FROM items
            GROUP BY month, user_id, item HAVING count(*) >= {fewest}"""
        return sql(counted, items=_items(some))

    candidates = summarize_by_month(cache, "repeats", messages, candidates_of, dict.fromkeys(months, fewest))
    if (users := sql("SELECT DISTINCT user_id FROM t", t=candidates).pl()).is_empty():
        return NO_REPEATS
    pace = f"if(repeats >= needed, {_PER_DAY_IF_LITTLE_ELSE}, {_PER_DAY})"
    return sql(
        f"""WITH counted AS (
                SELECT user_id, any_value(link) AS link, count(*) AS repeats,
                    epoch(max(posted_at)) - epoch(min(posted_at)) AS repeat_seconds
                FROM items GROUP BY user_id, item HAVING repeats >= {settings.min_posts:d}
            )
            SELECT user_id, repeats, repeat_seconds, link FROM counted JOIN thresholds USING (user_id)
            WHERE repeats * 86400 >= repeat_seconds * {pace}
            QUALIFY 1 = row_number() OVER (
                PARTITION BY user_id ORDER BY repeats DESC, link, repeat_seconds)""",
        items=_items(sql("FROM messages SEMI JOIN users USING (user_id)", messages=messages, users=users)),
        thresholds=thresholds,
    ).pl()


def _items(messages: Rows) -> Query:
    """Return month, user_id, posted_at, link and a hashed `item` for each link and text that is not reposted.

    Texts are equal if they have the same words, whatever their links, mentions and numbers.
    """
    return sql(
        """SELECT month, user_id, posted_at, link, hash(link) AS item
           FROM (SELECT *, unnest(links) AS link FROM messages WHERE repost_of IS NULL)
           UNION ALL SELECT month, user_id, posted_at, NULL, hash(fingerprint)
           FROM messages WHERE fingerprint IS NOT NULL""",
        messages=messages,
    )
