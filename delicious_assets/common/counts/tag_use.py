"""Counts how often each user, or each bookmark, has each tag."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.codes.counting import pair_counts
from delicious_assets.compute.engine import Query, row_count, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.compute.sparse import column_sizes, in_rank_order, top_k_per_row
from delicious_assets.compute.spilling import SpillBuffer

_RANKED_SCHEMA = dict.fromkeys(["user_code", "tag_code", "posts", "rank"], pl.Int32)


@dataclass(frozen=True)
class BookmarkTags:
    """Each bookmark's top tags, and each tag's number of bookmarks."""

    bookmarks: Query
    """The columns are bookmark, users and top_tags. Messages' placeholders have rows too."""
    tags: pl.DataFrame
    """The columns are tag, posts and bookmarks, which does not count placeholders."""


def user_tags(coded: CodedPosts) -> Query:
    """Count and rank each user's tags. The columns are user_id, tag, posts and rank."""
    shape = row_count(coded.user_codes), row_count(coded.tag_codes)
    # Codes take a third of the room of names, so the names are joined last.
    ranked = SpillBuffer(
        pl.DataFrame(list(in_rank_order(counts)), _RANKED_SCHEMA)
        for counts in pair_counts(coded.coded_tags, "user_code", "tag_code", shape)
    )
    return sql(
        """SELECT user_id, tag, ranked.posts, rank
           FROM ranked JOIN users ON users.code = user_code JOIN tags ON tags.code = tag_code""",
        ranked=ranked.rows(),
        users=coded.user_codes,
        tags=coded.tag_codes,
    )


def bookmark_tags(coded: CodedPosts, *, top: int) -> BookmarkTags:
    """Return each bookmark's `top` most used tags, and the number of bookmarks that have each tag."""
    tags, tops = coded.tag_codes.pl().sort("code").rechunk(), SpillBuffer()
    bookmarks_per_tag: Array = np.zeros(len(tags), np.int64)
    shape = row_count(coded.bookmark_codes), len(tags)
    placeholders = sql(f"SELECT code FROM t WHERE {is_placeholder_sql()}", t=coded.bookmark_codes).pl()[
        "code"
    ]
    for counts in pair_counts(coded.coded_tags, "bookmark_code", "tag_code", shape):
        bookmarks_per_tag += column_sizes(counts) - column_sizes(counts[placeholders.to_numpy()])
        bookmark, tag, _, rank = in_rank_order(top_k_per_row(counts, top))
        starts = np.flatnonzero(rank == 1)
        # Arrow would import pandas to convert a NumPy array, so the offsets go through Polars.
        offsets = pl.Series(np.append(starts, len(tag))).to_arrow()
        lists = pa.LargeListArray.from_arrays(offsets, tags["tag"].gather(tag).to_arrow())
        tops.add(pl.DataFrame({"code": bookmark[starts], "top_tags": lists}))
    with_tops = sql(
        """SELECT bookmark, users, coalesce(top_tags, []) AS top_tags
           FROM tops RIGHT JOIN bookmarks USING (code)""",
        bookmarks=coded.bookmark_codes,
        tops=tops.rows(),
    )
    return BookmarkTags(with_tops, tags.drop("code").with_columns(bookmarks=bookmarks_per_tag))
