"""This module puts rings and spam accounts into one table of flags, and ranks them."""

from collections.abc import Iterable

import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.study.reviews.history import Review

_REVIEWED_SCHEMA = pl.Schema(
    {
        "kind": pl.String(),
        "users": pl.List(pl.String),
        "posts": pl.List(pl.Int64),
        "signs": pl.List(pl.String),
        "reason": pl.String(),
        "last_active_at": pl.Datetime("us", "UTC"),
    }
)
# The weakest flags of both kinds score a half: a ring with q = 0.01, and an account with one sign.
_RING_CERTAINTY = "1 - 2 / (2 - log10(greatest(q_value, 1e-300)))"
_ACCOUNT_CERTAINTY = "1 - pow(0.5, len(signs))"


def flag_id_sql(kind: str) -> str:
    """Return SQL for the id of the `ring` or `account` whose members are in the column `users`."""
    return f"'{kind}-' || sha256(list_sort(users)::VARCHAR)[:10]"


_ID = f"if(kind = 'ring', {flag_id_sql('ring')}, {flag_id_sql('account')})"


def collect_flags(rings: Rows, evidence: Rows, spam_accounts: Rows, posts: Rows) -> Query:
    """Return one ranked row for each ring and each flagged spam account, with an id made from its members.

    The columns are those of the table `alerts`, without the status. `posts` (user_id, posted_at) gives each
    account's typical gap.
    """
    flags = sql(
        f"""WITH members AS (
               SELECT ring, list(user_id ORDER BY user_id) AS users, list(posts ORDER BY user_id) AS posts,
                      max(latest) AS last_active_at
               FROM (
                   SELECT ring, user_id, count(DISTINCT coalesce(message_id, bookmark)) AS posts,
                       max(posted_at) AS latest
                   FROM (SELECT ring, unnest(users) AS user_id FROM rings)
                   LEFT JOIN evidence USING (ring, user_id) GROUP BY ALL
               ) GROUP BY ALL
           ), accounts AS (FROM spam WHERE is_flagged), gaps AS (
               SELECT user_id, quantile_disc(gap, 0.5) AS median_gap_seconds FROM (
                   SELECT user_id, epoch(posted_at) - lag(epoch(posted_at)) OVER by_time AS gap
                   FROM all_posts SEMI JOIN accounts USING (user_id)
                   WINDOW by_time AS (PARTITION BY user_id ORDER BY posted_at)
               ) GROUP BY ALL
           )
           SELECT {_ID} AS alert, * FROM (
               SELECT 'ring' AS kind, members.*, []::VARCHAR[] AS signs, verdict AS reason,
                      median_gap_seconds, {_RING_CERTAINTY} AS certainty
               FROM members JOIN rings USING (ring)
               UNION ALL BY NAME
               SELECT 'account' AS kind, [user_id] AS users, [posts] AS posts, last_active_at, signs, reason,
                      median_gap_seconds, {_ACCOUNT_CERTAINTY} AS certainty
               FROM accounts LEFT JOIN gaps USING (user_id)
           )""",
        rings=rings,
        evidence=evidence,
        spam=spam_accounts,
        all_posts=posts,
    )
    return with_rank(flags)


def with_rank(flags: Rows) -> Query:
    """Add the column `rank`, which is 1 for the flag with the highest product of posts and certainty."""
    return sql(
        "SELECT *, row_number() OVER (ORDER BY list_sum(posts) * certainty DESC, alert) AS rank FROM flags",
        flags=flags,
    )


def reviewed_flags(reviews: Iterable[Review]) -> pl.DataFrame:
    """Return a row for each ring or account that the reviews are about, as they last recorded it."""
    rows, reasons = {}, dict[object, str]()
    for review in reviews:
        if review.kind and review.users:
            users = sorted(review.users)
            reasons[review.group] = reason = review.reason or reasons.get(review.group, "")
            posts = [review.users[user] for user in users]
            rows[review.group] = review.kind, users, posts, review.signs, reason, review.last_active_at
    flags = pl.DataFrame(list(rows.values()), _REVIEWED_SCHEMA, orient="row")
    return flags.with_columns(sql(f"SELECT {_ID} AS alert FROM t", t=flags).pl())
