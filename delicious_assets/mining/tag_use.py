"""How often each user, or each bookmark, has each tag.

There are nearly as many such pairs as tag assignments, so they are counted as sorted integers, a share of
the owners at a time. That takes half the time of grouping text, in bounded memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from delicious_assets.engine import Query, Rows, partitions, spill, sql, union
from delicious_assets.kernels import thread_map

_BYTES_A_POST = 100


@dataclass(frozen=True)
class BookmarkTags:
    top_tags: Query
    """bookmark, top_tags."""
    bookmarks: Query
    """tag, bookmarks."""


def user_tags(posts: Rows) -> Query:
    """Each user's posts with each tag, and the tag's rank among theirs."""
    return union(spill(use.drop("owner")) for use in _tag_use(posts, "user_id"))


def bookmark_tags(posts: Rows, *, top: int = 5) -> BookmarkTags:
    """Each bookmark's most used tags, and the number of bookmarks that have each tag."""
    tops, reach = [], []
    for use in _tag_use(posts, "bookmark"):
        best = use.filter(pl.col("rank") <= top).group_by(pl.col("owner").set_sorted())
        tops.append(spill(best.agg(pl.first("bookmark"), top_tags="tag").drop("owner")))
        reach.append(spill(sql("SELECT tag, count(*) AS n FROM used GROUP BY ALL", used=use.select("tag"))))
    total = sql("SELECT tag, sum(n)::BIGINT AS bookmarks FROM reach GROUP BY ALL", reach=union(reach))
    return BookmarkTags(union(tops), total)


def _tag_use(posts: Rows, by: str) -> Iterator[pl.DataFrame]:
    """Each owner's rows together: the most used tag first, equally used ones in alphabetical order."""
    tagged = sql(f"SELECT {by}, tags FROM posts WHERE len(tags) > 0", posts=posts)
    for part in partitions(tagged, by, row_bytes=_BYTES_A_POST):
        columns = part[by], part["tags"].explode(empty_as_null=False)
        (owners, names), (tags, words) = thread_map(_encode, columns)
        alphabetical = words.rank("ordinal").to_numpy() - 1
        pairs = np.repeat(owners << 32, part["tags"].list.len().to_numpy()) | alphabetical[tags]
        pairs, uses = np.unique(pairs, return_counts=True)
        owner = pairs >> 32
        order = np.argsort((owner << 32) - uses, kind="stable")
        sizes = np.bincount(owner)
        yield pl.DataFrame(
            {
                "owner": owner,
                by: names.gather(owner),
                "tag": words.sort().gather(pairs[order] & 0xFFFFFFFF),
                "posts": uses[order],
                "rank": np.arange(1, len(owner) + 1) - (sizes.cumsum() - sizes)[owner],
            }
        )


def _encode(texts: pl.Series) -> tuple[NDArray[np.int64], pl.Series]:
    encoded = texts.rechunk().to_arrow().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), pl.Series(encoded.dictionary)
