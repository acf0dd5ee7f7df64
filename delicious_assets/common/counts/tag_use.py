"""How often each user, or each bookmark, has each tag."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from delicious_assets.common.codes import Coded
from delicious_assets.common.codes.counting import pair_counts
from delicious_assets.compute.engine import Query, row_count, sql
from delicious_assets.compute.sparse import Array, column_sizes, in_rank_order, top_k_per_row
from delicious_assets.compute.spilling import SpillBuffer


@dataclass(frozen=True)
class BookmarkTags:
    bookmarks: Query
    """bookmark, users, top_tags."""
    tags: pl.DataFrame
    """tag, posts, bookmarks."""


def user_tags(coded: Coded) -> Query:
    """Each user's posts with each tag, and the tag's rank among theirs."""
    users, tags = (_in_order(codes) for codes in (coded.user_codes, coded.tag_codes))

    def named() -> Iterator[pl.DataFrame]:
        for counts in pair_counts(coded.coded_tags, "user_code", "tag_code", (len(users), len(tags))):
            user, tag, posts, rank = in_rank_order(counts)
            names = {"user_id": users["user_id"].gather(user), "tag": tags["tag"].gather(tag)}
            yield pl.DataFrame(names | {"posts": posts.astype(np.int32), "rank": rank})

    return SpillBuffer(named()).rows()


def bookmark_tags(coded: Coded, *, top: int) -> BookmarkTags:
    """Each bookmark's most used tags, and the number of bookmarks that have each tag."""
    tags, tops = _in_order(coded.tag_codes), SpillBuffer()
    reach: Array = np.zeros(len(tags), np.int64)
    shape = row_count(coded.bookmark_codes), len(tags)
    for counts in pair_counts(coded.coded_tags, "bookmark_code", "tag_code", shape):
        reach += column_sizes(counts)
        bookmark, tag, _, rank = in_rank_order(top_k_per_row(counts, top))
        starts = np.flatnonzero(rank == 1)
        lists = pa.LargeListArray.from_arrays(np.append(starts, len(tag)), tags["tag"].gather(tag).to_arrow())
        tops.add(pl.DataFrame({"code": bookmark[starts], "top_tags": lists}))
    with_tops = sql(
        """SELECT bookmark, users, coalesce(top_tags, []) AS top_tags
           FROM tops RIGHT JOIN bookmarks USING (code)""",
        bookmarks=coded.bookmark_codes,
        tops=tops.rows(),
    )
    return BookmarkTags(with_tops, tags.drop("code").with_columns(bookmarks=reach))


def _in_order(codes: Query) -> pl.DataFrame:
    return codes.pl().sort("code").rechunk()
