"""The company of every tag: who is in it most, and how it grew."""

import numpy as np
import polars as pl

from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.months import months_of
from delicious_assets.compute.sparse import count_packed_pairs, row_of_entries, top_k_per_row
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.semantics.topics.pairs import cooccurrence_blocks


def tag_company(pairs: Rows, monthly_tags: Rows, popularity: Rows, *, most: int) -> tuple[Query, Query]:
    """The rows of `tag_neighbours` and `tag_months`."""
    tags = sql("SELECT tag, posts FROM t ORDER BY tag", t=popularity).pl().rechunk().with_row_index("code")
    months = pl.Series("month", months_of(monthly_tags), pl.String).to_frame().with_row_index("code")
    neighbours, met = SpillBuffer(), SpillBuffer()
    for shared, firsts in cooccurrence_blocks(
        pairs, CodeBook(tags, "tag"), CodeBook(months, "month"), among=len(tags)
    ):
        closest = top_k_per_row(shared, most)
        others = tags[closest.indices].select(neighbour="tag", neighbour_posts="posts")
        neighbours.add(
            others.with_columns(tag=tags["tag"].gather(row_of_entries(closest)), posts=closest.data)
        )
        new = count_packed_pairs(
            row_of_entries(shared).astype(np.int64) << 32 | firsts, (len(tags), len(months))
        )
        names = {"tag": tags["tag"].gather(row_of_entries(new)), "month": months["month"].gather(new.indices)}
        met.add(pl.DataFrame(names).with_columns(count=new.data.astype(np.int32)))
    growth = sql(
        """SELECT tag, month, posts, coalesce(count, 0) AS new_neighbours
           FROM uses LEFT JOIN met USING (tag, month)""",
        uses=monthly_tags,
        met=met.rows(),
    )
    return neighbours.rows(), spill(growth)
