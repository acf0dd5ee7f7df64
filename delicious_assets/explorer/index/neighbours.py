"""Finds the tags that each tag is most used with, and how their number grew."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.sparse import count_packed_pairs, row_of_entries, top_k_per_row
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.semantics.topics.pairs import MONTH_NUMBER, PairBlock, count_pairs

_MONTH_NUMBERS = 2**31 - 1
_ENTRY_SCHEMA = dict.fromkeys(["tag_code", "key", "count"], pl.Int32)


def tag_neighbours_and_months(
    posts: Rows, monthly_tags: Rows, popularity: Rows, *, top_k: int, max_tags: int
) -> tuple[Query, Query]:
    """Return the rows of `tag_neighbours` and of `tag_months`, without posts of over `max_tags` tags.

    The first holds each tag's `top_k` most frequent co-occurring tags. The second holds its posts in each
    month, and the number of tags that first shared a post with it then.
    """
    tags = sql("SELECT tag, posts FROM t ORDER BY tag", t=popularity).pl()

    def summarise(block: PairBlock) -> list[pl.DataFrame]:
        """Return the block's largest entries, and its entries counted by first month, as three integers."""
        meetings = row_of_entries(block.shared).astype(np.int64) << 32 | block.first_months
        by_month = count_packed_pairs(meetings, (block.shared.shape[0], _MONTH_NUMBERS))
        return [
            pl.DataFrame([block.first_tag + row_of_entries(rows), rows.indices, rows.data], _ENTRY_SCHEMA)
            for rows in (top_k_per_row(block.shared, top_k), by_month)
        ]

    closest, first_meetings = SpillBuffer(), SpillBuffer()
    for largest, by_month in count_pairs(posts, tags, summarise, max_tags=max_tags):
        closest.add(largest)
        first_meetings.add(by_month)
    names = tags.with_columns(code=pl.int_range(pl.len(), dtype=pl.Int32))
    neighbours = sql(
        """SELECT own.tag, other.tag AS neighbour, count AS posts, other.posts AS neighbour_posts
           FROM closest JOIN names own ON own.code = tag_code JOIN names other ON other.code = key""",
        closest=closest.rows(),
        names=names,
    )
    growth = sql(
        f"""SELECT tag, month, posts, coalesce(count, 0) AS new_neighbours
            FROM (SELECT uses.*, code AS tag_code, {MONTH_NUMBER} AS key FROM uses JOIN names USING (tag))
            LEFT JOIN first_meetings USING (tag_code, key)""",
        uses=monthly_tags,
        names=names,
        first_meetings=first_meetings.rows(),
    )
    # A join and a sort in one query can run out of memory, so the large join is written out first.
    return neighbours, spill(growth)
