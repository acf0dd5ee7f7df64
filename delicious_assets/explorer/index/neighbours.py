"""Finds the tags that each tag is most used with, and how their number grew."""

import numpy as np
import polars as pl

from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.months import months_of
from delicious_assets.compute.sparse import count_packed_pairs, row_of_entries, top_k_per_row
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.semantics.topics.pairs import cooccurrence_blocks


def tag_neighbours_and_months(
    pairs: Rows, monthly_tags: Rows, popularity: Rows, *, top_k: int
) -> tuple[Query, Query]:
    """Return the rows of `tag_neighbours` and of `tag_months`.

    The first holds each tag's `top_k` most frequent co-occurring tags. The second holds its posts in each
    month, and the number of tags that first shared a post with it then.
    """
    tags = sql("SELECT tag, posts FROM t ORDER BY tag", t=popularity).pl().rechunk().with_row_index("code")
    months = pl.Series("month", months_of(monthly_tags), pl.String).to_frame().with_row_index("code")
    neighbours, first_meetings = SpillBuffer(), SpillBuffer()
    for shared, first_months in cooccurrence_blocks(
        pairs, CodeBook(tags, "tag"), CodeBook(months, "month"), among=len(tags)
    ):
        closest = top_k_per_row(shared, top_k)
        others = tags[closest.indices].select(neighbour="tag", neighbour_posts="posts")
        neighbours.add(
            others.with_columns(tag=tags["tag"].gather(row_of_entries(closest)), posts=closest.data)
        )
        new_by_month = count_packed_pairs(
            row_of_entries(shared).astype(np.int64) << 32 | first_months, (len(tags), len(months))
        )
        names = {
            "tag": tags["tag"].gather(row_of_entries(new_by_month)),
            "month": months["month"].gather(new_by_month.indices),
        }
        first_meetings.add(pl.DataFrame(names).with_columns(count=new_by_month.data.astype(np.int32)))
    growth = sql(
        """SELECT tag, month, posts, coalesce(count, 0) AS new_neighbours
           FROM uses LEFT JOIN first_meetings USING (tag, month)""",
        uses=monthly_tags,
        first_meetings=first_meetings.rows(),
    )
    return neighbours.rows(), spill(growth)
