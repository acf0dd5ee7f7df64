"""Digests of months, which add up: a new file's are found without reading the other files' posts."""

from collections.abc import Sequence

from delicious_assets.compute.engine import Query, Rows, sql, union
from delicious_assets.sources.merge import with_month

_HASH = "hash(hash(user_id, bookmark, tags, posted_at))"
# A month starts on a quarter of an hour in every zone.
_SLOT = 900 * 10**6


def by_slot(posts: Rows) -> Query:
    """The number of `posts` in each quarter of an hour, `posted_at`, and the `total` of their hashes."""
    return sql(
        f"""SELECT make_timestamptz(epoch_us(posted_at) // {_SLOT} * {_SLOT}) AS posted_at, count(*) AS posts,
                (sum({_HASH}) % {2**64})::UBIGINT AS total
            FROM given GROUP BY ALL""",
        given=posts,
    )


def span(slots: Rows) -> tuple[int, int]:
    """Where the first begins and the last ends, in microseconds. Without any, a span that holds nothing."""
    ends = f"SELECT epoch_us(min(posted_at)), epoch_us(max(posted_at)) + {_SLOT} FROM slots"
    first, end = sql(ends, slots=slots).pl().row(0)
    return first or 0, end or 0


def month_digests(added: Sequence[Query], taken: Sequence[Query], time_zone: str) -> dict[str, str]:
    """Of the posts whose slots were `added`, less those `taken` away."""
    signed = union(
        sql(f"SELECT *, {sign} AS sign FROM slots", slots=slots)
        for sign, some in ((1, added), (-1, taken))
        for slots in some
    )
    sums = sql(
        """SELECT month, sum(sign * posts)::BIGINT, sum(sign * total::HUGEINT)::VARCHAR
           FROM slots GROUP BY month""",
        slots=with_month(signed, time_zone),
    )
    return {month: f"{posts} {int(total) % 2**64}" for month, posts, total in sums.pl().rows() if posts}
