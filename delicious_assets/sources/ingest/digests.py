"""Computes a digest of each month's posts, to tell which months changed.

A digest is a sum of hashes, so a new file's posts can be added without reading those of the other files. The
sums are stored for each *slot*, a quarter of an hour, so that they serve any time zone.
"""

from collections.abc import Sequence

from delicious_assets.compute.engine import Query, Rows, sql, union
from delicious_assets.sources.merge import with_month

_POST_HASH_SQL = "hash(hash(user_id, bookmark, tags, posted_at))"
# A month starts on a quarter of an hour in every zone.
_SLOT_MICROSECONDS = 900 * 10**6


def slot_digests(posts: Rows, *, with_ids: bool = False) -> Query:
    """Group posts by quarter of an hour: its start (posted_at), its posts, and the total of their hashes.

    with_ids: keep each source's slots apart, under its `source_id`.
    """
    return sql(
        f"""SELECT make_timestamptz(epoch_us(posted_at) // {_SLOT_MICROSECONDS} * {_SLOT_MICROSECONDS})
                AS posted_at, count(*) AS posts, (sum({_POST_HASH_SQL}) % {2**64})::UBIGINT AS total
                {", source_id" * with_ids}
            FROM posts GROUP BY ALL""",
        posts=posts,
    )


def time_span(slots: Rows) -> tuple[int, int]:
    """Return the start of the first slot and the end of the last in epoch microseconds, or (0, 0) if none."""
    ends = f"SELECT epoch_us(min(posted_at)), epoch_us(max(posted_at)) + {_SLOT_MICROSECONDS} FROM slots"
    first, end = sql(ends, slots=slots).pl().row(0)
    return first or 0, end or 0


def month_digests(added: Sequence[Query], removed: Sequence[Query], time_zone: str) -> dict[str, str]:
    """Return each month's post count and hash sum as text, from the `added` slots minus the `removed`."""
    signed = union(
        sql(f"SELECT *, {sign} AS sign FROM slots", slots=slots)
        for sign, queries in ((1, added), (-1, removed))
        for slots in queries
    )
    sums = sql(
        """SELECT month, sum(sign * posts)::BIGINT, sum(sign * total::HUGEINT)::VARCHAR
           FROM slots GROUP BY month""",
        slots=with_month(signed, time_zone),
    )
    return {month: f"{posts} {int(total) % 2**64}" for month, posts, total in sums.pl().rows() if posts}


def message_digests(messages: Rows) -> dict[str, str]:
    """Return each month's count of messages and the sum of their `digest`, as text."""
    sums = "SELECT month, count(*) || ' ' || sum(digest) FROM messages GROUP BY month"
    return dict(sql(sums, messages=messages).pl().rows())
