"""This package groups the messages whose texts are near-identical, from their fingerprints alone."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.mining.copies.matching import HAS_FINGERPRINT, find_matches

MESSAGE_COLUMNS = "message_id user_id posted_at month text fingerprint links tags media repost_of bookmarks"

_DAY = 86_400 * 10**6
# A text recurs if it is posted again this long after an account's first use, once for every two accounts.
_RECURS_AFTER = 7 * _DAY
# Accounts that have more recurring texts than this in common with others are recycling a pool.
_MAX_STOCK_PHRASES = 20
_NO_COPIES = "SELECT user_id, message_id, 0::BIGINT AS text_id, '' AS explanation FROM messages LIMIT 0"


@analysis(messages=MESSAGE_COLUMNS)
def find_text_copies(messages: Rows) -> Query:
    """Return the rows of text_copies: the messages whose text another account also posted, or nearly.

    The columns are user_id, message_id, text_id and explanation. Each message is compared only with the
    earliest message in each of its bands (locality-sensitive hashing), so the cost is linear.
    """
    count = sql(f"SELECT count(*) FROM messages WHERE {HAS_FINGERPRINT}", messages=messages).value()
    if count < 2:
        return sql(_NO_COPIES, messages=messages)
    numbered, matches = find_matches(messages, count)
    copies = sql(
        """SELECT own.user_id, own.message_id, own.time, links,
               (hash(earliest.user_id, earliest.message_id) >> 1)::BIGINT AS text_id
           FROM groups JOIN numbered own USING (number) JOIN messages USING (user_id, message_id)
           JOIN numbered earliest ON earliest.number = groups.earliest
           QUALIFY min(own.user_id) OVER (PARTITION BY text_id) < max(own.user_id) OVER (PARTITION BY text_id)
        """,
        groups=_connected_groups(matches),
        numbered=numbered,
        messages=messages,
    )
    return spill(_with_explanations(spill(copies), messages))


def list_copied_texts(messages: Rows, copies: Rows) -> Query:
    """Return the rows of copied_texts: each group of `copies`, with its most frequent wording and counts."""
    return sql(
        """WITH uses AS (
               SELECT *, count(*) OVER (PARTITION BY text_id, text) AS same_wording
               FROM copies JOIN messages USING (user_id, message_id)
           ), totals AS (
               SELECT text_id, first(text ORDER BY text IS NULL, same_wording DESC, posted_at, text) AS text,
                   count(DISTINCT user_id) AS users, count(*) AS messages, min(posted_at) AS first_at,
                   max(posted_at) AS last_at, min(explanation) AS explanation
               FROM uses GROUP BY text_id
           )
           SELECT row_number() OVER (ORDER BY users DESC, messages DESC, first_at, last_at, text_id) AS rank,
               * EXCLUDE (text_id)
           FROM totals ORDER BY rank""",
        copies=copies,
        messages=messages,
    )


def _connected_groups(matches: pl.DataFrame) -> pl.DataFrame:
    """Return number and earliest: each matched message, and the first one that a chain of matches reaches."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers, ends = np.unique(matches.to_numpy().T.ravel(), return_inverse=True)
    graph = coo_array((np.ones(len(matches), np.bool_), tuple(ends.reshape(2, -1))), (len(numbers),) * 2)
    groups = pl.DataFrame({"number": numbers, "group": connected_components(graph, directed=False)[1]})
    return groups.select("number", earliest=pl.min("number").over("group"))


def _with_explanations(copies: Query, messages: Rows) -> Query:
    """Say which groups of copies have an ordinary cause, and so are no evidence.

    A text is "recurring" if its accounts keep coming back to it, as to a greeting, a weekly thread or an
    app's template. It is a "headline" if half of its copies came with a link that others posted too. A link
    that the account posts under several texts does not count, because it cannot have supplied them all.
    """
    return sql(
        f"""WITH linked AS (
                SELECT user_id, message_id, text_id, unnest(links) AS link FROM copies
            ), link_uses AS (
                SELECT link, user_id, count(DISTINCT coalesce(text_id::VARCHAR, message_id)) AS texts,
                    count(*) OVER (PARTITION BY link) AS accounts
                FROM (SELECT user_id, message_id, unnest(links) AS link FROM messages WHERE repost_of IS NULL)
                SEMI JOIN linked USING (link) LEFT JOIN copies USING (user_id, message_id)
                GROUP BY link, user_id
            ), headlines AS (
                SELECT text_id, count(DISTINCT (user_id, message_id)) AS with_link
                FROM linked JOIN link_uses USING (link, user_id) WHERE accounts > 1 AND texts = 1 GROUP BY ALL
            ), totals AS (
                SELECT text_id, count(*) AS uses, count(DISTINCT user_id) AS accounts,
                    count(*) FILTER (time >= first_use + {_RECURS_AFTER})
                        >= greatest(2, accounts / 2) AS recurs
                FROM (SELECT *, min(time) OVER (PARTITION BY text_id, user_id) AS first_use FROM copies)
                GROUP BY text_id
            ), stock AS (
                SELECT text_id, median(phrases) <= {_MAX_STOCK_PHRASES} AS is_stock_phrase
                FROM (SELECT text_id, count(*) OVER (PARTITION BY user_id) AS phrases
                      FROM copies JOIN totals USING (text_id) WHERE recurs GROUP BY text_id, user_id)
                GROUP BY text_id
            )
            SELECT user_id, message_id, text_id,
                CASE WHEN is_stock_phrase THEN 'recurring'
                     WHEN 2 * with_link >= uses THEN 'headline' END AS explanation
            FROM copies JOIN totals USING (text_id) LEFT JOIN headlines USING (text_id)
            LEFT JOIN stock USING (text_id)""",
        copies=copies,
        messages=messages,
    )
